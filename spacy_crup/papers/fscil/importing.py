"""A Hugging Face token classifier's weights and labels, as the start of `fscil_crf_ner`."""

import re
from collections.abc import Sequence
from typing import Any, cast

import torch
from spacy.language import Language
from transformers import AutoModelForTokenClassification

from spacy_crup.encoding.pretrained import Checkpoint
from spacy_crup.errors import CrupError
from spacy_crup.nn.tags import OUTSIDE, begin_tag, inside_tag
from spacy_crup.papers.fscil.component import FscilRecognizer
from spacy_crup.papers.fscil.emissions import ImportedBlock

_PREFIXED = re.compile(r"(?P<part>[BIELSUM])[-_](?P<label>.+)")
_SUFFIXED = re.compile(r"(?P<label>.+)[-_](?P<part>[BIELSUM])")
#: O, and the classes for padding and special tokens.
_NO_ENTITY = re.compile(r"O|PAD|\[.+\]|<.+>")
_UNNAMED = re.compile(r"LABEL_\d+|\d+")
_OPENING_PARTS = ("B", "S", "U")
# Classifiers are trained on whole windows. A shorter one, or passages, would change their answers.
_WINDOW = 512
_PROBE = ("The", "committee", "met", "in", "Lisbon", "on", "Tuesday", ".")


def add_classifier(nlp: Language, name: str, tag_names: Sequence[str] | None) -> FscilRecognizer:
    """Add a component that finds what the classifier `name` finds."""
    checkpoint = Checkpoint(name)
    config = checkpoint.config
    if not any(kind.endswith("ForTokenClassification") for kind in config.architectures or ()):
        raise CrupError(
            f"{name} is not a token classifier. To train a first model on it, use "
            f"blank:{nlp.lang} as the base, with --encoder {name}."
        )
    own_names = [config.id2label[index] for index in range(config.num_labels)]
    labels, roles = parse_tags(name, own_names, tag_names)
    original = checkpoint.model(AutoModelForTokenClassification).eval()

    encoder = {"name": name, "top_first_piece": True, "window": _WINDOW, "passage": 0}
    component = cast(
        FscilRecognizer, nlp.add_pipe("fscil_crf_ner", config={"model": {"encoder": encoder}})
    )
    component.load_encoder()
    component.begin_task(labels)
    component.end_task()
    block = _copy_output_layers(name, original, roles)
    component.head.adopt(block.to(component.model.encoder.device))
    _verify(name, original, component, block)
    return component


def parse_tags(
    name: str, own_names: Sequence[str], given_names: Sequence[str] | None
) -> tuple[list[str], list[int]]:
    """The labels, and each class's tag, from names in IO, IOB, BIOES, BMES or BILUO."""
    names = own_names if given_names is None else given_names
    if len(names) != len(own_names):
        raise CrupError(f"{name} has {len(own_names)} classes, but {len(names)} names were given.")
    if (
        any(map(_UNNAMED.fullmatch, names))
        or "O" not in names
        or all(map(_NO_ENTITY.fullmatch, names))
    ):
        raise CrupError(
            f"The classes of {name} are called {', '.join(names[:4])}..., which does not say what "
            f"they mean, or which is O. Name all {len(names)} in order, as in "
            f"`spacy-crup import {name} --tag-names O,B-PER,I-PER --output DIR`."
        )
    indices: dict[str, int] = {}
    roles = []
    parts = _split_tags([tag for tag in names if not _NO_ENTITY.fullmatch(tag)])
    for tag in names:
        part, label = parts.get(tag, ("O", ""))
        role = begin_tag if part in _OPENING_PARTS else inside_tag
        roles.append(OUTSIDE if part == "O" else role(indices.setdefault(label, len(indices))))
    return list(indices), roles


def _split_tags(tags: Sequence[str]) -> dict[str, tuple[str, str]]:
    """Each tag's part of an entity, and its label. The names as a whole show their scheme."""
    # Beside tags of a scheme, X is the class of a word's later pieces.
    proper = [tag for tag in tags if tag != "X"]
    for pattern in (_PREFIXED, _SUFFIXED):
        matches = list(filter(None, map(pattern.fullmatch, proper)))
        if proper and len(matches) == len(proper):
            return {match.string: (match["part"], match["label"]) for match in matches}
    # Some labels stand alone. Here VITAMIN-B and M-PROTEIN are names.
    parts = {tag: ("I", tag) for tag in tags}
    prefixed = filter(None, map(_PREFIXED.fullmatch, tags))
    return parts | {m.string: (m["part"], m["label"]) for m in prefixed if m["part"] != "M"}


def _copy_output_layers(name: str, original: Any, roles: list[int]) -> ImportedBlock:
    classifier = getattr(original, "classifier", None)
    if not isinstance(classifier, torch.nn.Linear):
        raise _unsupported(name, original)
    transform = getattr(original, "head", None)
    norm = getattr(transform, "norm", None)
    block = ImportedBlock(
        width=classifier.in_features, roles=roles, norm_epsilon=getattr(norm, "eps", None)
    )
    pairs = [(block.classifier, classifier)]
    if transform is not None and norm is not None:
        pairs += [(block.transform[0], transform.dense), (block.transform[2], norm)]  # type: ignore[list-item]
    for ours, theirs in pairs:
        torch.nn.init.zeros_(ours.bias)
        ours.load_state_dict(theirs.state_dict(), strict=False)
    return block


@torch.no_grad()
def _verify(name: str, original: Any, component: FscilRecognizer, block: ImportedBlock) -> None:
    """Refuse a classifier whose scores we do not reproduce, rather than import it wrongly."""
    encoder = component.model.encoder
    (window,) = encoder.cut(_PROBE)
    firsts = window.first_pieces
    expected = original(input_ids=torch.from_numpy(window.pieces)[None]).logits[0, firsts]
    found = block.logits(encoder.forward_trained(encoder.forward_frozen([_PROBE]), None)).cpu()
    # Wide enough for half precision on a GPU; a layer that is missing is off by far more.
    if (found - expected).abs().max() > 0.05 * expected.abs().max():
        raise _unsupported(name, original)


def _unsupported(name: str, original: Any) -> CrupError:
    return CrupError(
        f"Cannot import {name}: the output layers of {type(original).__name__} are not a linear "
        f"classifier on the encoder's last layer."
    )
