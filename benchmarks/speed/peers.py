"""What a user would run instead, at its usual settings."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import spacy
import torch
import transformers
from spacy.cli.init_config import init_config
from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example

from benchmarks.baselines.stock import listened_to_by_ner
from benchmarks.speed.race import Contender, seconds_of
from spacy_crup.encoding.pretrained import fetching
from spacy_crup.errors import CrupError
from spacy_crup.workflow.load import load

_BATCH_SIZES = (1, 4, 16, 64)
_FINE_TUNING_RATE = 5e-5


def stock_pipeline(encoder: str, lang: str, docs: Sequence[Doc]) -> Language:
    """`transformer` + `ner` as `spacy init config --gpu` writes them. Untrained: only timed."""
    config = init_config(lang=lang, pipeline=["ner"], optimize="accuracy", gpu=True)
    config["components"]["transformer"]["model"]["name"] = encoder
    config["system"]["gpu_allocator"] = config["paths"]["vectors"] = None
    nlp = spacy.util.load_model_from_config(config, auto_fill=True)
    with fetching(encoder):
        nlp.initialize(lambda: [Example(nlp.make_doc(doc.text), doc) for doc in docs])
    return nlp


def only_ner(name: str) -> Language:
    """A spaCy pipeline with just its `ner`, and the component that this listens to, if any."""
    nlp = load(name)
    if "ner" not in nlp.pipe_names:
        raise CrupError(f"{name} has no component called ner to compare with.")
    nlp.select_pipes(enable=[*listened_to_by_ner(nlp), "ner"])
    return nlp


def transformers_pipeline(classifier: str, docs: Sequence[Doc]) -> Contender:
    """The `transformers` pipeline, at the batch size that is fastest on `docs`."""
    with fetching(classifier):
        pipeline: Any = transformers.pipeline(
            "token-classification", classifier, aggregation_strategy="simple", device="cpu"
        )
    texts = [doc.text for doc in docs]
    pipeline(texts[0])
    runs = {size: partial(pipeline, texts, batch_size=size) for size in _BATCH_SIZES}
    best = min(runs, key=lambda size: seconds_of(runs[size]))
    return Contender(f"transformers pipeline, batches of {best}", runs[best], sum(map(len, docs)))


def fine_tuning_step(encoder: str, labels: Sequence[str]) -> Callable[[Sequence[Doc]], None]:
    """One AdamW step of a Hugging Face token classifier, all of whose weights are trained."""
    tags = ["", *labels]
    with fetching(encoder):
        tokenizer = transformers.AutoTokenizer.from_pretrained(
            encoder, add_prefix_space=True, trust_remote_code=False
        )
        model = transformers.AutoModelForTokenClassification.from_pretrained(
            encoder,
            num_labels=len(tags),
            ignore_mismatched_sizes=True,
            dtype=torch.float32,
            trust_remote_code=False,
        ).train()
    optimizer = torch.optim.AdamW(model.parameters(), lr=_FINE_TUNING_RATE)

    def step(docs: Sequence[Doc]) -> None:
        words = [[token.text for token in doc] for doc in docs]
        inputs = tokenizer(
            words, is_split_into_words=True, padding=True, truncation=True, return_tensors="pt"
        )
        targets = [
            [-100 if at is None else tags.index(doc[at].ent_type_) for at in inputs.word_ids(row)]
            for row, doc in enumerate(docs)
        ]
        model(**inputs, labels=torch.tensor(targets)).loss.backward()
        optimizer.step()
        optimizer.zero_grad()

    return step
