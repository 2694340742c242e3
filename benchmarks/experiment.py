"""What every protocol is given, and the record that it leaves of how it ran."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import blake2b
from pathlib import Path
from typing import Any

from spacy.tokens import Doc

from benchmarks.dataset import Dataset, shuffled
from benchmarks.provenance import code_digest, provenance
from benchmarks.recipe import Recipe
from spacy_crup.corpus import ReadOptions
from spacy_crup.errors import CrupError
from spacy_crup.output import staged
from spacy_crup.prior.files import SHIPPED

#: What a protocol measured, as JSON. It holds no text of the corpus.
Result = dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class Experiment:
    #: A corpus folder, or for protocols that need several corpora, the folder that holds them.
    corpus: Path
    coarse: bool = False
    options: ReadOptions | None = None
    #: From the component, the encoder and the config. `changes` come on top.
    configured: Recipe = field(default_factory=Recipe)
    changes: Sequence[str] = ()
    lang: str = "en"
    split: str = "test"
    #: The most sentences in a task, and in the scored set.
    limit: int | None = None
    test_limit: int | None = None
    work: Path = Path("training")
    log: Callable[[str], None] = lambda line: None

    def __post_init__(self) -> None:
        _ = self.recipe  # A mistyped setting shows before the corpus is read.

    @cached_property
    def recipe(self) -> Recipe:
        recipe = self.configured.changed(self.changes)
        is_shipped = recipe.settings.get("prior", SHIPPED) == SHIPPED
        # The shipped priors have seen these corpora, some of their test sets too.
        return recipe.changed(["prior=null"]) if is_shipped and self._is_prior_corpus else recipe

    @property
    def _is_prior_corpus(self) -> bool:
        name = self.corpus.resolve().name.lower()
        return re.search(r"few.?nerd|wnut|multiconer|sgd", name) is not None

    @property
    def seed(self) -> int:
        return self.configured.seed

    @cached_property
    def dataset(self) -> Dataset:
        return Dataset(self.corpus, lang=self.lang, coarse=self.coarse, options=self.options)

    def corpus_named(self, name: str) -> Dataset:
        if not (self.corpus / name).is_dir():
            command = f"python -m benchmarks fetch {name} --output {self.corpus}"
            raise CrupError(f"{self.corpus} has no folder {name}. Get it with: {command}")
        return Dataset(self.corpus / name, lang=self.lang)

    def ontonotes(self, *, needed_for: str) -> list[Doc]:
        """The split's sentences, or none: OntoNotes needs a licence that few users have."""
        if (self.corpus / "ontonotes5").is_dir():
            return self.corpus_named("ontonotes5").scored(self.split)
        self.log(f"{self.corpus} has no ontonotes5, so {needed_for} are not measured.")
        return []

    def training_docs(self) -> list[Doc]:
        """In an order that depends on the seed, and not yet capped."""
        return shuffled(self.dataset.training(beside_dev=self.split == "dev"), self.seed)

    def scored_docs(self) -> list[Doc]:
        return self.dataset.scored(self.split)[: self.test_limit]

    def record(
        self, protocol: str, method: str, scored: Sequence[Doc], labels: Sequence[str]
    ) -> Result:
        return {
            "protocol": protocol,
            "method": method,
            "corpus": self.corpus.resolve().name,
            "labels": list(labels),
            "split": self.split,
            "limit": self.limit,
            "test_limit": self.test_limit,
            "scored_sentences": len(scored),
            "seed": self.seed,
            "changes": list(self.changes),
            **self.recipe.describe(),
            **provenance(),
        }

    def folder_for(self, kind: str, docs: Sequence[Doc], *settings: object) -> Path:
        """A work folder named after all that decides its contents, so that none is mistaken."""
        digest = blake2b(json.dumps(settings, sort_keys=True).encode(), digest_size=8)
        digest.update(repr((code_digest(), self.lang, self.seed)).encode())
        for doc in docs:
            digest.update(doc.to_array(["ORTH", "ENT_IOB", "ENT_TYPE"]).tobytes() + b"\n")
        return self.work / f"{kind}-{self.corpus.resolve().name}-{digest.hexdigest()}"


def write_json(path: Path, content: object) -> None:
    """To six digits: more would only bloat committed results."""
    rounded = json.loads(json.dumps(content), parse_float=lambda text: float(f"{float(text):.6g}"))
    write_text(path, json.dumps(rounded, indent=1) + "\n")


def write_text(path: Path, text: str) -> None:
    with staged(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_text(encoding="utf-8"))
    except ValueError as error:
        raise CrupError(f"{path} is not valid JSON: {error}.") from error
