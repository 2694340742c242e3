"""Train a prior on entities for an encoder."""

import random
import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from spacy.tokens import Doc
from spacy.training import Example

from spacy_crup.corpus import ReadOptions, scan_corpus
from spacy_crup.corpus.tokenizing import BlankTokenizer
from spacy_crup.encoding.settings import EncoderSettings
from spacy_crup.nn.seeding import seeded
from spacy_crup.output import require_new_output, staged
from spacy_crup.pipeline.gold import read_gold
from spacy_crup.pipeline.model import EncoderModel
from spacy_crup.pretraining.corpora import sample_corpora
from spacy_crup.pretraining.settings import PriorSettings
from spacy_crup.pretraining.texts import Annotated
from spacy_crup.pretraining.training import pretrain
from spacy_crup.pretraining.tuning import TUNED_DEPTH, tune
from spacy_crup.pretraining.wordnet import WordNet
from spacy_crup.prior.files import Tuning, probe, write_prior


def train_prior(
    corpora: Sequence[str | Path],
    output: str | Path,
    *,
    foreign: Sequence[str | Path] = (),
    encoder: str | None = None,
    wordnet: str | Path | None = None,
    lang: str = "en",
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
    options: ReadOptions | None = None,
    on_progress: Callable[[str, int, int], None] | None = None,
) -> None:
    """Train a prior on entities, which all three components take as their `prior` setting.

    corpora: A file or folder for each corpus. Each is annotated for all of its own labels, and
        the more labels there are, the better.
    output: The safetensors file to create.
    foreign: Corpora in other languages, which WordNet leaves alone. They make a multilingual prior.
    encoder: The encoder, as for `learn`; by default, the one for `lang`.
    wordnet: The `dict` folder of WordNet 3, which labels English common nouns.
    lang: Picks the default encoder, and the tokenizer for formats with character offsets.
    settings: Changes to the recipe, by the names in pretraining/settings.py.
    seed: On one CPU and thread count, the same seed gives the same prior.
    options: How to read the files.
    on_progress: Called with a stage's name, how much of it is done, and its size.
    """
    require_new_output(output := Path(output))
    recipe = PriorSettings(**settings or {})
    lexicon = None if wordnet is None else WordNet(Path(wordnet))
    (owner := EncoderModel(EncoderSettings(name=encoder))).download(lang)
    paths = [corpora] if isinstance(corpora, str | Path) else corpora
    generator, progress = random.Random(seed), on_progress or (lambda stage, done, total: None)
    own = (_read(path, lang, options) for path in paths)
    others = [_read(path, "xx", options) for path in foreign]
    sampled = sample_corpora(own, others, lexicon, recipe, generator)
    tuning = None
    with seeded(seed):
        if recipe.tune_encoder:
            settings_to_tune = EncoderSettings(name=encoder, trained_depth=TUNED_DEPTH)
            (tuned := EncoderModel(settings_to_tune)).download(lang)
            tune(tuned.encoder, sampled, generator, partial(progress, "Tuning the encoder"))
            tuning = Tuning(probe(owner.encoder), tuned.trained_weights)
            owner.replace_weights(tuning.weights)
        prior = pretrain(
            owner.encoder,
            sampled,
            recipe,
            generator,
            is_multilingual=bool(foreign),
            on_progress=progress,
        )
    with staged(output, overwrite=False) as scratch:
        write_prior(prior, scratch, tuning=tuning, about={"recipe": recipe.model_dump_json()})


def _read(path: str | Path, lang: str, options: ReadOptions | None) -> list[Annotated]:
    texts, incomplete = [], 0

    def keep(doc: Doc) -> None:
        nonlocal incomplete
        if (gold := read_gold(Example(doc, doc)).flat()).missing:
            incomplete += 1
        elif gold.words:
            texts.append((gold.words, gold.entities))

    scan_corpus(path, BlankTokenizer(lang), options, on_doc=keep)
    if incomplete:
        message = f"{path}: texts left out, as not all their words are annotated: {incomplete:,}."
        warnings.warn(message, stacklevel=2)
    return texts
