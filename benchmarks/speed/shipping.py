"""A stock pipeline with one new label, in each of the three forms in which it can be shipped."""

import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import srsly
from spacy.language import Language
from spacy.tokens import DocBin
from spacy.util import split_requirement

from benchmarks.dataset import masked
from benchmarks.speed.bench import Bench
from benchmarks.speed.race import seconds_of
from benchmarks.tasks import first_mentions
from spacy_crup.batching import first_words
from spacy_crup.errors import CrupError
from spacy_crup.workflow.evaluate import evaluate
from spacy_crup.workflow.load import load

_MENTIONS = 50
_RAW_WORDS = 60_000


class Form(NamedTuple):
    name: str
    nlp: Language
    figures: dict[str, Any]


def ways_to_ship(bench: Bench) -> tuple[str, list[Form]]:
    """The corpus's commonest label, and the baseline followed by what the commands make of it."""
    (label,) = bench.dataset.choose_labels(None, top=1)
    pool = bench.dataset.part("train")
    with TemporaryDirectory() as scratch:
        base, learned, optimized, distilled, examples, raw = (
            Path(scratch, name)
            for name in ("base", "learned", "optimized", "distilled", "examples.spacy", "raw.jsonl")
        )
        load(bench.baseline).to_disk(base)
        DocBin(docs=masked(first_mentions(pool, [label], _MENTIONS), [label])).to_disk(examples)
        srsly.write_jsonl(raw, ({"text": doc.text} for doc in first_words(pool, _RAW_WORDS)))
        commands: dict[Path, list[str | Path]] = {
            learned: ["learn", base, examples, "--encoder", bench.encoder],
            optimized: ["optimize", learned],
            distilled: ["distill", learned, raw],
        }
        forms = [Form("baseline alone", load(base), _footprint(base))]
        for folder, command in commands.items():
            bench.log(f"Running {command[0]}")
            seconds = seconds_of(partial(_run, *command, "--output", folder))
            nlp = load(folder)
            f1 = evaluate(nlp, bench.scored, labels=[label]).micro.f1
            figures = {"f1": f1, "making_seconds": seconds, **_footprint(folder)}
            forms.append(Form(folder.name, nlp, figures))
    return label, forms


def _run(*arguments: str | Path) -> None:
    """In a process of its own, so that the time includes starting up and the report."""
    command = [sys.executable, "-m", "spacy_crup", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise CrupError(f"spacy-crup {arguments[0]} failed.\n{done.stderr.strip()}")


def _footprint(folder: Path) -> dict[str, Any]:
    size = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
    meta: Any = srsly.read_json(folder / "meta.json")
    needs = [split_requirement(requirement)[0] for requirement in meta.get("requirements", [])]
    return {"megabytes": size / 1e6, "requirements": ", ".join(["spacy", *needs])}
