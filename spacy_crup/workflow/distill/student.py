"""The plain pipeline: the teacher's other components, and a small `ner` for our labels."""

from collections.abc import Collection, Iterator
from itertools import count
from typing import Any, NamedTuple, cast

from spacy.language import Language
from spacy.pipeline import EntityRecognizer
from spacy.util import load_model_from_config
from thinc.api import Model, PyTorchShim

from spacy_crup.pipeline.learner import Learner
from spacy_crup.pipeline.rules import Ruler, active_rules
from spacy_crup.pipeline.stock import LabelMap, stock_recognizers
from spacy_crup.workflow.distill.rulers import ERASED, add_rulers
from spacy_crup.workflow.distill.settings import DistillSettings
from spacy_crup.workflow.distill.tokens import StudentTokens

_NEVER = -1e4
_OURS = (Learner, LabelMap, Ruler)
_OWN_NETWORKS = ("spacy.Tok2Vec.", "spacy.HashEmbedCNN.")


class Student(NamedTuple):
    nlp: Language
    #: Its new recognizer, which is not initialized.
    ner: EntityRecognizer
    #: The weights that its embeddings and convolutions start from, if any.
    start: bytes | None
    tokens: StudentTokens


def make_student(
    teacher: Language, settings: DistillSettings, denials: Collection[str] = ()
) -> Student:
    """A copy of `teacher` without our components, and with a new `ner`.

    A `ner` keeps the entities that it finds on a doc. So the new one comes before any other, as it
    could not otherwise take a name from an old label the way that its teacher does. Edits to
    the stock labels become an `attribute_ruler`, and another one erases the labels in `denials`.
    """
    ours = [name for name, pipe in teacher.components if isinstance(pipe, _OURS)]
    student = _copy_without(teacher, ours)
    order = teacher.component_names

    def add(factory: str, name: str, at: str, **config: Any) -> Any:
        following = next((one for one in order[order.index(at) :] if one not in ours), None)
        names = (name + f"_{number}" * (number > 1) for number in count(1))
        name = next(one for one in names if one not in order)
        return student.add_pipe(factory, name, before=following, config=config)

    first = next(name for name in order if name in (*ours, *stock_recognizers(teacher)))
    fresh = _fresh_tok2vec(settings, has_vectors=student.vocab.vectors_length > 0), None
    is_sized = settings.model_dump(include={"width", "depth"}, exclude_defaults=True)
    from_stock = settings.from_stock and not is_sized
    tok2vec, start = next(_stock_tok2vecs(student), fresh) if from_stock else fresh
    model = {"tok2vec": tok2vec}
    ner = add("ner", "distilled_ner", first, model=model, update_with_oracle_cut_size=0)
    for name, component in teacher.pipeline:
        if isinstance(component, LabelMap):
            ruler = add("attribute_ruler", "label_ruler", name)
            for own, shown in component.names.items():
                ruler.add([[{"ENT_TYPE": own}]], {"ENT_TYPE": shown} if shown else ERASED)
    if denials:
        last = next(name for name in reversed(order) if isinstance(teacher.get_pipe(name), Learner))
        ruler = add("attribute_ruler", "correction_ruler", last)
        ruler.add([[{"ENT_TYPE": denial}] for denial in denials], ERASED)
    tokens = StudentTokens(student, may_change=settings.retokenize)
    # The rulers tokenize their terms at once.
    tokens.suit_rules(active_rules(teacher))
    add_rulers(student, active_rules(teacher), add)
    return Student(student, ner, start, tokens)


def needing_torch(nlp: Language) -> list[str]:
    """The components that run a torch network of their own."""
    models = ((name, getattr(component, "model", None)) for name, component in nlp.components)
    return [
        name
        for name, model in models
        if isinstance(model, Model)
        and any(isinstance(shim, PyTorchShim) for node in model.walk() for shim in node.shims)
    ]


def tok2vec_of(ner: EntityRecognizer) -> Model:
    """The layer that the config describes, without the projection that spaCy puts after it."""
    return cast(Model, ner.model.get_ref("tok2vec").layers[0])


def pass_labels_on(nlp: Language) -> None:
    """Let each `ner` keep the entities of the components before it, and never predict their labels.

    spaCy would add those labels itself at the first such entity, with a score of zero that it
    ignores only until the pipeline is saved again.
    """
    earlier: dict[str, None] = {}
    for name, component in cast(list[tuple[str, Any]], nlp.components):
        if isinstance(component, EntityRecognizer):
            known = component.moves.n_moves
            for label in earlier:
                component.add_label(label)
            model = component.model
            output = model.get_ref("upper" if model.attrs["has_upper"] else "lower")
            if component.moves.n_moves > known:
                output.get_param("b")[known:] = _NEVER
        if "doc.ents" in nlp.get_pipe_meta(name).assigns:
            earlier |= dict.fromkeys(getattr(component, "labels", ()))


def _copy_without(nlp: Language, names: Collection[str]) -> Language:
    """The config's training sections are left behind, since they may name our functions."""
    config = nlp.config.interpolate()
    kept = {
        key: [name for name in config["nlp"][key] if name not in names]
        for key in ("pipeline", "disabled")
    }
    components = {name: config["components"][name] for name in kept["pipeline"]}
    sections = {"nlp": config["nlp"] | kept, "components": components}
    copy = load_model_from_config(Language.default_config.merge(sections), auto_fill=True)
    return copy.from_bytes(nlp.to_bytes(exclude=[*names, "config.cfg"]), exclude=["config.cfg"])


def _stock_tok2vecs(nlp: Language) -> Iterator[tuple[dict[str, Any], bytes]]:
    """The config and weights of each stock `ner` that reads the text by a network of its own."""
    for name in stock_recognizers(nlp):
        config = nlp.get_pipe_config(name)["model"].get("tok2vec", {})
        if config.get("@architectures", "").startswith(_OWN_NETWORKS):
            yield dict(config), tok2vec_of(cast(EntityRecognizer, nlp.get_pipe(name))).to_bytes()


def _fresh_tok2vec(settings: DistillSettings, *, has_vectors: bool) -> dict[str, Any]:
    embed = {
        "@architectures": "spacy.MultiHashEmbed.v2",
        "width": settings.width,
        # NORM would differ between the tokenizer's docs and those made from words for training.
        "attrs": ["LOWER", "PREFIX", "SUFFIX", "SHAPE"],
        "rows": [5000, 1000, 2500, 2500],
        "include_static_vectors": has_vectors,
    }
    encode = {
        "@architectures": "spacy.MaxoutWindowEncoder.v2",
        "width": settings.width,
        "depth": settings.depth,
        "window_size": 1,
        "maxout_pieces": 3,
    }
    return {"@architectures": "spacy.Tok2Vec.v2", "embed": embed, "encode": encode}
