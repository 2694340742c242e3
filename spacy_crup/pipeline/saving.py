"""Save a pipeline with its card and licences, and without the words that it has read.

spaCy saves every word that it has tokenized, and calls no hook before it does. So this wraps
`to_disk` and `to_bytes` themselves, on the one pipeline that we have changed.
"""

import copy
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, cast

from spacy.language import Language
from spacy.strings import StringStore
from spacy.vocab import Vocab

from spacy_crup.pipeline.card import Labels, write_card
from spacy_crup.pipeline.credits import META_KEY, write_licenses
from spacy_crup.pipeline.meta import declare_parts, declare_updates, drop_unmeasured_scores
from spacy_crup.pipeline.stock import LabelMap, shown_as, stock_recognizers

_SAVERS = ("to_disk", "to_bytes")
#: The components of these packages put back the strings that they need.
_KNOWN_PACKAGES = ("spacy", "spacy_crup", "spacy_legacy", "spacy_transformers")


def guard_saving(nlp: Language) -> None:
    for method in _SAVERS:
        vars(nlp).setdefault(method, partial(_save, nlp, method))


def without_words(nlp: Language) -> Language:
    """A stand-in for `nlp.to_disk` whose string store has only labels and words with vectors.

    nlp: The pipeline, which is left as it is.
    RETURNS: A pipeline that shares its components, and is good only for saving.
    """
    strings, vectors = nlp.vocab.strings, nlp.vocab.vectors
    stand_in = copy.copy(nlp)
    vars(stand_in).pop("to_bytes", None)
    vars(stand_in)["to_disk"] = partial(_to_disk, stand_in)
    stand_in.vocab = Vocab(strings=StringStore(_kept_strings(nlp)), lookups=nlp.vocab.lookups)
    # A vocab that is given vectors takes in all their strings, and lends them its own store.
    vectors.strings = StringStore()
    stand_in.vocab.vectors = vectors
    vectors.strings = strings
    stand_in.meta = copy.deepcopy(nlp.meta)
    declare_parts(stand_in)
    declare_updates(stand_in.meta, [component for _, component in nlp.components])
    drop_unmeasured_scores(stand_in)
    return stand_in


def _save(nlp: Language, method: str, *arguments: Any, **options: Any) -> Any:
    return getattr(without_words(nlp), method)(*arguments, **options)


def _to_disk(stand_in: Language, path: str | Path, **options: Any) -> None:
    type(stand_in).to_disk(stand_in, path, **options)
    write_licenses(stand_in.meta, Path(path))
    write_card(stand_in.meta, _shown_labels(stand_in), Path(path))


def _shown_labels(nlp: Language) -> Labels:
    """A stock `ner` still lists the labels that were renamed or removed, and those before it."""
    steps = nlp.meta.get(META_KEY, {}).get("steps", ())
    ruled = {own: new for step in steps for own, new in step.get("shown_as", {}).items()}
    shown: dict[str, dict[str, float | None]] = {}
    for name, pipe in cast(list[tuple[str, Any]], nlp.pipeline):
        labels = getattr(pipe, "labels", ())
        if name in stock_recognizers(nlp):
            named = filter(None, (ruled.get(label, label) for label in labels))
            earlier = {None}.union(*shown.values())
            labels = [one for one in shown_as(nlp, named).values() if one not in earlier]
        finds = "doc.ents" in nlp.get_pipe_meta(name).assigns or getattr(
            pipe, "annotate_ents", False
        )
        if finds and not isinstance(pipe, LabelMap):
            own, default = getattr(pipe, "thresholds", {}), getattr(pipe, "default_threshold", None)
            shown[name] = {label: own.get(label, default) for label in labels}
    return shown


def _kept_strings(nlp: Language) -> Iterator[str]:
    strings = nlp.vocab.strings
    yield from (label for labels in nlp.pipe_labels.values() for label in labels)
    yield from (strings[key] for key in nlp.vocab.vectors if key in strings)
    # Another package's component may hold mere hashes of the strings that it was loaded with.
    packages = {type(component).__module__.partition(".")[0] for _, component in nlp.components}
    saved = nlp.path and nlp.path / "vocab" / "strings.json"
    if packages.difference(_KNOWN_PACKAGES) and saved and saved.is_file():
        yield from StringStore().from_disk(saved)
