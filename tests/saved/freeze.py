"""Add to what later releases must keep: `python -m tests.saved.freeze`.

It saves pipelines for a format version that has none.
"""

import contextlib
import json
import tempfile
from pathlib import Path

import spacy

import spacy_crup
from spacy_crup.pipeline.storage import FORMAT_VERSION
from tests.support.tiny import COMPONENTS, PAPERS, save_model, toy_docs, toy_examples, write_columns
from tests.support.training import marked, update

HERE = Path(__file__).resolve().parent
TEXTS = [
    "Dara Okafor took folic acid in San Remo .",
    "Oslo is far from Lagos , said Chen .",
    "nothing happened at the shop today .",
    "Zoë flew  to Quito\nand Kyoto",
]


def found_by(nlp):
    return [
        [[span.text, span.label_, spacy_crup.confidence(span)] for span in doc.ents]
        for doc in nlp.pipe(TEXTS)
    ]


def small(component):
    return {} if component == "linear_ner" else {"model": {"hidden_width": 32}}


def learned(component):
    """Covers two tasks without a prior, a label edit and a threshold."""
    nlp = spacy_crup.load("blank:xx")
    config = {"components": {component: small(component)}}
    for label, count in (("PER", 60), ("LOC", 12)):
        docs = toy_docs(nlp.vocab, count, [label])
        spacy_crup.learn(nlp, docs, encoder="encoder", config=config, measure=False)
    spacy_crup.rename_label(nlp, "LOC", "PLACE")
    spacy_crup.set_threshold(nlp, "PER", 0.2)
    return nlp


def from_prior():
    """Covers a prior, and a label that is a kind of another."""
    nlp = spacy_crup.load("blank:xx")
    data = write_columns(Path("data.txt"), toy_docs(nlp.vocab, 200, ["PER", "LOC", "DRUG"]))
    settings = {"hidden_width": 32, "embedding_width": 16, "steps": 100, "learn_rate": 0.01}
    spacy_crup.train_prior([data], "prior", encoder="encoder", lang="xx", settings=settings)
    config = {"components": {"linear_ner": {"prior": "prior"}}}
    docs = toy_docs(nlp.vocab, 30, ["PER", "LOC"])
    spacy_crup.learn(nlp, docs, encoder="encoder", config=config, measure=False)
    texts = ["Chen flew to Oslo/CITY .", "Chen flew to Peru ."]
    spacy_crup.learn(nlp, [marked(nlp.vocab, text) for text in texts], parent="LOC", measure=False)
    return nlp


def unfinished(paper):
    """Covers a paper's component in mid-task, on the prior that `from_prior` left."""
    nlp = spacy_crup.load("blank:xx")
    config = {"components": {paper: {"prior": "prior", **small(paper)}}}
    docs = toy_docs(nlp.vocab, 60, ["PER"])
    spacy_crup.learn(nlp, docs, encoder="encoder", config=config, measure=False)
    update(nlp, "LOC", nlp.resume_training(), texts=80)
    return nlp


def corrected():
    """Covers a correction of a stock label, and an edit to one."""
    spacy.util.fix_random_seed(0)
    nlp = spacy.blank("xx")
    small = {"width": 16, "depth": 1, "embed_size": 100}
    nlp.add_pipe("ner", config={"model": {"tok2vec": small, "hidden_width": 16}})
    examples = toy_examples(nlp, 40, ["PER", "LOC"])
    optimizer = nlp.initialize(lambda: examples)
    for batch in spacy.util.minibatch(examples * 20, 8):
        nlp.update(batch, sgd=optimizer)
    correction = marked(nlp.vocab, "nothing happened at the shop/LOC today .")
    spacy_crup.learn(nlp, [correction], encoder="encoder", measure=False)
    spacy_crup.rename_label(nlp, "PER", "PERSON")
    return nlp


def main():
    folder = HERE / "pipelines" / f"format-{FORMAT_VERSION}"
    if folder.exists():
        return
    folder.mkdir(parents=True)
    # Relative names keep this machine's paths out of the saved configs.
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        save_model("encoder", word_scale=10)
        save_model("classifier", tags=["O", "B-PER", "I-PER"], word_scale=10)
        pipelines = {component: learned(component) for component in COMPONENTS}
        pipelines["imported"] = spacy_crup.import_classifier("classifier", lang="xx")
        pipelines["optimized"] = learned("linear_ner")
        spacy_crup.optimize(pipelines["optimized"])
        pipelines |= {"from_prior": from_prior(), "corrected": corrected()}
        pipelines |= {f"{paper}_unfinished": unfinished(paper) for paper in PAPERS}
    for name, nlp in pipelines.items():
        nlp.to_disk(folder / name)
        (folder / f"{name}.json").write_text(json.dumps(found_by(nlp)) + "\n")


if __name__ == "__main__":
    main()
