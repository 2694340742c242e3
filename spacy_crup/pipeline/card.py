"""The model card, a README.md that `spacy package` picks up. It is made anew at every save.

It has no name or version, because `spacy package` may set others and would not amend the card.
"""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path, PureWindowsPath
from typing import Any

from spacy_crup.encoding.hub import PINNED
from spacy_crup.pipeline.credits import META_KEY, Meta, Source

CARD = "README.md"

#: For each component, its labels with their thresholds.
Labels = Mapping[str, Mapping[str, float | None]]
_Step = dict[str, Any]

_BEGIN = "<!-- spacy-crup rewrites this card at every save. Write above or below it. -->"
_END = "<!-- The end of spacy-crup's card. -->"
_WRITTEN = re.compile(f"^{_BEGIN}(?:(?!^{_BEGIN}).)*?^{_END}".encode(), re.DOTALL | re.MULTILINE)
_ACTIONS = {
    "import": "Imported a token classifier as {component}",
    "learn": "Taught {component}",
    "update": "Trained {component} by `nlp.update` or `spacy train`",
    "rename": "Renamed {labels} to {into} in {component}",
    "merge": "Merged {labels} into {into} in {component}",
    "remove": "Removed {labels} from {component}",
    "optimize": "Rounded the encoder of {component} to int8",
    "distill": "Distilled the added labels into {component}",
}
_LESSONS = ("learn", "update", "distill")
_COUNTS = {"mentions": "Mentions", "distilled": "Mentions", "terms": "Terms", "rules": "Rules"}


def write_card(meta: Meta, labels: Labels, folder: Path) -> None:
    """Whatever else the README holds is the user's, and stays."""
    if (path := folder / CARD).is_symlink():
        return
    lines = [_BEGIN, *_overview(meta), *_labels(labels), *_history(meta), *_sources(meta), "", _END]
    card, old = "\n".join(lines).encode(), path.read_bytes() if path.exists() else b""
    new, found = _WRITTEN.subn(lambda _: card, old)
    path.write_bytes(new if found else old + b"\n\n" * bool(old) + card + b"\n")


def _overview(meta: Meta) -> Iterator[str]:
    own, sources = meta.get(META_KEY, {}), _listed(meta)
    bases = [_name(one) for one in sources if str(one["name"]).startswith(f"{meta['lang']}_")]
    if any(step["action"] == "import" for step in own.get("steps", ())):
        bases.append("a Hugging Face token classifier, which is among the sources")
    encoders = [f"{_name(one)} ({_revision(one)})" for one in own.get("encoders", ())]
    yield from ("", "# Model card", "")
    yield f"- Language: {_code(meta['lang'])}"
    yield f"- Base: {', '.join(bases) or 'a blank or unnamed pipeline'}"
    yield f"- Encoder: {', '.join(encoders) or 'none'}"
    yield f"- Licences: {_license(meta)}"


def _labels(labels: Labels) -> Iterator[str]:
    yield from ("", "## Labels", "")
    for component, own in labels.items():
        shown = [_code(one) + (f" (threshold {own[one]:g})" if own[one] else "") for one in own]
        yield f"- {_code(component)}: {', '.join(shown) or 'none'}"


def _history(meta: Meta) -> Iterator[str]:
    own = meta.get(META_KEY, {})
    steps = [*own.get("steps", ()), *own.get("updates", ())]
    yield from ("", "## Lessons and edits", "")
    yield "Each score and verdict is as of its own step." if steps else "None is recorded."
    # An update has the number of the step that it followed.
    for number, step in enumerate(sorted(steps, key=lambda step: step["step"]), 1):
        names = {key: _code(step.get(key)) for key in ("component", "into")}
        names["labels"] = ", ".join(map(_code, step.get("labels", ())))
        title = _ACTIONS.get(step["action"], "Changed {component}").format(**names)
        yield from ("", f"### {number}. {title}")
        if facts := [*_data(step), *_outcome(step)]:
            yield from ("", *(f"- {fact}" for fact in facts))


def _data(step: _Step) -> Iterator[str]:
    if step["action"] not in _LESSONS:
        return
    yield from (f"{key.capitalize()}: {step[key]:,}" for key in ("texts", "words") if key in step)
    for key, title in _COUNTS.items():
        if counts := step.get(key):
            yield f"{title}: " + ", ".join(f"{counts[one]:,} of {_code(one)}" for one in counts)
    for label, parent in step.get("parents", {}).items():
        yield f"{_code(label)} is a kind of {_code(parent)}."
    if step.get("afresh"):
        yield "These labels were learned afresh."
    absent = "withheld, as it could give so little data away" if "checksum" in step else None
    checksum = _code(step["checksum"]) if step.get("checksum") else absent
    yield f"Data checksum: {checksum or 'not recorded'}"
    if "rules" not in step:
        yield f"Seed: {step.get('seed', 'not recorded')}"


def _outcome(step: _Step) -> Iterator[str]:
    if step["action"] not in (*_LESSONS, "optimize"):
        return
    for label, scores in step.get("scores", {}).items():
        figures = "F1 {f1}, precision {precision}, recall {recall}".format(**scores)
        caveat = ", which flatter it" if scores.get("flattered") else ""
        yield f"Scores of {_code(label)} on {step['scored_on']}{caveat}: {figures}"
    if not step.get("scores"):
        yield "Scores: not measured"
    # Earlier releases measured, but kept no record of it.
    yield f"Verdict: {step.get('verdict', 'not recorded') or 'not measured'}"


def _sources(meta: Meta) -> Iterator[str]:
    if sources := _listed(meta):
        yield from ("", "## Sources", "", "`LICENSES_SOURCES` has their notices.", "")
    for source in sources:
        revision = f" ({_revision(source)})" if "revision" in source else ""
        yield f"- {_name(source)}{revision}: {_license(source)}"


def _listed(meta: Meta) -> list[Source]:
    return [one for one in meta.get("sources") or () if isinstance(one, dict) and "name" in one]


def _name(source: Source) -> str:
    """Only a published source is sure not to be named by a path."""
    name = str(source["name"])
    return _code(name if source.get("url") or name in PINNED else PureWindowsPath(name).name)


def _revision(source: Source) -> str:
    return f"revision {_code(source['revision']) if 'revision' in source else 'not recorded'}"


def _license(owner: Meta) -> str:
    return _code(owner["license"]) if owner.get("license") else "none is stated"


def _code(value: object) -> str:
    """A code span, in which neither Markdown nor HTML has any effect."""
    text = "".join(one if one.isprintable() else ascii(one)[1:-1] for one in str(value))
    fence = "`" * max(map(len, re.findall("`+", text)), default=0) + "`"
    return f"{fence} {text} {fence}" if text.strip("` ") != text else f"{fence}{text}{fence}"
