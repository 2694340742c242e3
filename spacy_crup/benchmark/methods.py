"""The methods by name."""

import spacy_crup
from spacy_crup.benchmark.method import Method, Ours
from spacy_crup.benchmark.recipe import Recipe
from spacy_crup.errors import CrupError

#: Upper bounds: these get every sentence so far, with all its types so far, in a single task.
JOINT = ("joint",)
NAMES = ("ours", *JOINT)


def make_method(name: str, recipe: Recipe, lang: str) -> Method:
    if name not in NAMES:
        raise CrupError(f"There is no method '{name}'. Choose from: {', '.join(NAMES)}.")
    return Ours(recipe, spacy_crup.load(f"blank:{lang}"))
