"""However a pipeline is made, its README says what it is now, and gives nothing away."""

import pickle
import re
import shutil
from pathlib import Path

import pytest
import spacy
from markdown_it import MarkdownIt
from spacy.cli.package import package
from spacy.cli.train import train
from spacy.tokens import DocBin
from spacy.training import Example

import spacy_crup
from spacy_crup.pipeline.gold import read_gold
from spacy_crup.pipeline.lessons import checksum
from tests.saved.freeze import HERE
from tests.support.tiny import blank_with, toy_docs, write_columns
from tests.support.training import marked, teach, update

ADD_LABEL = Path(__file__).parents[2] / "configs" / "add_label.cfg"
LONG = "Dara took codeine/DRUG in Oslo , " + "and then slept " * 6
SCORES = r"F1 \d+, precision \d+, recall \d+"


@pytest.fixture
def nlp(trained_folders):
    return spacy.load(trained_folders["linear_ner"])


@pytest.fixture
def card(tmp_path):
    def saved(nlp=None, folder=tmp_path / "model"):
        if nlp is not None:
            nlp.to_disk(folder)
        return (folder / "README.md").read_text("utf-8")

    return saved


def labels_in(card):
    return card.partition("## Labels\n\n")[2].partition("\n\n")[0]


def last_step(card):
    return card.rpartition("### ")[2].partition("\n## ")[0]


def checksum_in(text):
    return re.search("Data checksum: `([0-9a-f]{8})`", text)[1]


def test_a_lesson_is_described_without_its_words_or_paths(
    tiny_encoder, tmp_path, card, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(tiny_encoder, "hidden/encoder")
    (base := spacy.blank("xx")).meta.update(name="core", version="3.8.0", license="MIT")
    base.to_disk("hidden/base")
    nlp = spacy_crup.load("hidden/base")
    docs = toy_docs(nlp.vocab, 30, ["DRUG"])
    lists = {"terms": ["Zyxterm", "codeine"], "rules": ["Zyxrule"], "labels": ["DRUG"]}
    options = {"encoder": "hidden/encoder", "text": toy_docs(nlp.vocab, 20, [], 1), "seed": 7}
    report = teach(nlp, docs, measure=True, **lists, **options)
    text = card(nlp)
    new = report.comparison.new_labels["DRUG"].scores
    for fact in (
        "Base: `xx_core-3.8.0`",
        "Encoder: `encoder` (revision not recorded)",
        "Licences: `MIT AND LicenseRef-unknown`",
        f"Texts: 30\n- Mentions: {report.mentions['DRUG']} of `DRUG`\n- Terms: 2 of `DRUG`",
        "Seed: 7",
        f"F1 {round(100 * new.f1)}, precision {round(100 * new.precision)}",
        f"Verdict: {report.comparison.verdict.status}",
        "Rules: 1 of `DRUG`",
    ):
        assert fact in text
    names = {word.text for doc in docs for word in doc if word.ent_type_}
    assert [one for one in ("Zyx", "hidden", tmp_path.name, *names) if one in text] == []


def test_spacy_package_takes_the_card(nlp, card, tmp_path):
    text = card(nlp)
    assert "Scores: not measured\n- Verdict: not measured" in last_step(text)
    package(tmp_path / "model", tmp_path, name="toy", version="1.0.0", create_sdist=False)
    assert card(folder=tmp_path / "xx_toy-1.0.0") == text


def test_the_checksum_is_of_the_content_by_any_route(nlp, tiny_encoder, card, tmp_path):
    docs = list({doc.text: doc for doc in toy_docs(nlp.vocab, 12, ["DRUG"])}.values())
    write_columns(tmp_path / "data.conll", docs)
    teach(nlp, tmp_path / "data.conll")
    other = blank_with("linear_ner", tiny_encoder)
    for batch in (docs[6:], docs[:6], docs):
        other.update([Example(other.make_doc(doc.text), doc) for doc in batch])
    learned, updated = last_step(card(nlp)), last_step(card(other))
    assert learned.splitlines()[1:5] == updated.splitlines()[1:5]
    assert checksum_in(learned) and "Verdict: not measured" in updated


def test_spacing_does_not_change_the_checksum_and_annotation_does():
    blank = spacy.blank("xx")

    def of(text, spaced=str):
        doc = marked(blank.vocab, text)
        return checksum([read_gold(Example(blank.make_doc(spaced(doc.text)), doc))])

    assert of(LONG) == of(LONG, lambda text: text.replace(" , ", ",  "))
    others = [LONG.replace(*change) for change in (("DRUG", "X"), ("/DRUG", ""), ("Oslo", "Rome"))]
    assert len({of(LONG), *map(of, others)}) == 4
    assert of("Dara took codeine/DRUG in Oslo .") is None


def test_updates_are_listed_once_and_in_their_place(nlp, card, tmp_path):
    update(nlp, "DRUG", None, texts=8)
    spacy_crup.rename_label(nlp, "DRUG", "PILL")
    text = card(nlp)
    assert re.findall(r"### \d\. (\w+)", text) == ["Taught", "Taught", "Trained", "Renamed"]
    assert card(nlp) == card(pickle.loads(pickle.dumps(nlp))) == text
    assert card(spacy.load(tmp_path / "model")) == text
    assert not pickle.loads(pickle.dumps(nlp.get_pipe("linear_ner").lessons[0]))._sizes


def test_spacy_train_gives_its_seed_and_scores(trained_folders, card, tmp_path):
    docs = toy_docs(spacy.vocab.Vocab(), 8, ["DRUG"])
    texts = len({doc.text for doc in docs})
    DocBin(docs=docs).to_disk(data := tmp_path / "data.spacy")
    paths = {"base": trained_folders["linear_ner"], "train": data, "dev": data}
    overrides = {f"paths.{key}": str(path) for key, path in paths.items()}
    overrides |= {"nlp.lang": "xx", "training.max_steps": 1, "training.seed": 5}
    train(ADD_LABEL, tmp_path / "out", overrides=overrides)
    text = card(folder=tmp_path / "out" / "model-best")
    facts = f"Texts: {texts}\n.*Seed: 5\n- Scores of `DRUG` on the dev data: {SCORES}"
    assert re.search(facts, last_step(text), re.DOTALL)
    assert text.count("###") == 3 and str(tmp_path.parent) not in text


def test_a_sourced_component_brings_a_card(nlp, card):
    (other := spacy.blank("xx")).add_pipe("linear_ner", source=nlp)
    assert labels_in(card(other)) == "- `linear_ner`: `PER`, `LOC`"


def test_no_edit_leaves_a_stale_card_or_harms_the_user_s_text(nlp, card, tmp_path):
    (readme := tmp_path / "model" / "README.md").parent.mkdir()
    readme.write_text("# Mine")
    readme.write_text(card(nlp) + "Also mine")
    spacy_crup.remove_labels(nlp, ["LOC"])
    spacy_crup.set_threshold(nlp, "PER", 0.75)
    spacy_crup.optimize(nlp, text=toy_docs(nlp.vocab, 5, ["PER"]))
    text = card(nlp)
    assert text.startswith("# Mine\n") and text.endswith("\nAlso mine")
    assert text.count("# Model card") == 1
    assert labels_in(text) == "- `linear_ner`: `PER` (threshold 0.75)"
    assert "int8" in last_step(text) and "Verdict: not" not in last_step(text)


def test_a_distilled_pipeline_shows_its_labels_as_they_come_out(
    stock, tiny_encoder, brief_ordinary_text, card
):
    teach(nlp := spacy_crup.load(stock), "DRUG", encoder=tiny_encoder)
    spacy_crup.rename_label(nlp, "PER", "NAME")
    assert labels_in(card(nlp)).startswith("- `ner`: `LOC`, `NAME`\n- `linear_ner`: `DRUG`")
    config = {"distill": {"epochs": 1, "min_steps": 1, "ordinary_text": False}}
    text = card(spacy_crup.distill(nlp, toy_docs(nlp.vocab, 20, []), config=config, seed=3).nlp)
    assert labels_in(text) == "- `distilled_ner`: `DRUG`\n- `ner`: `LOC`, `NAME`"
    assert "Encoder: none" in text and checksum_in(last_step(text))
    assert "Seed: 3" in last_step(text) and "Verdict: not" not in last_step(text)


@pytest.mark.parametrize("label", ["<b>*A*|[b](c)", "`a``", "a\n\n# b\\"])
def test_a_label_s_name_stays_text(nlp, card, label):
    spacy_crup.rename_label(nlp, "PER", label)
    inline = (token.children or () for token in MarkdownIt().parse(card(nlp)))
    tokens = [token for children in inline for token in children]
    assert {token.type for token in tokens} == {"text", "code_inline"}
    assert [token.content for token in tokens].count(label.replace("\n", r"\n")) == 2


@pytest.mark.filterwarnings("ignore:.*no longer a setting")
@pytest.mark.parametrize("version", [1, 2, 3])
def test_an_old_pipeline_gets_a_card_that_says_what_it_lacks(version, card):
    text = card(spacy.load(HERE / "pipelines" / f"format-{version}" / "crup_ner"))
    assert "`PER`" in labels_in(text) and "/" not in text
    assert "Data checksum: not recorded\n- Seed: not recorded" in text
