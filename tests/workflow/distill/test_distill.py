import json
import random

import numpy
import pytest
import spacy
from spacy.tokens import Span

import spacy_crup
from spacy_crup import CrupError
from spacy_crup.annotations import set_confidences
from spacy_crup.workflow.distill.settings import DistillSettings
from spacy_crup.workflow.distill.student import make_student, tok2vec_of
from spacy_crup.workflow.distill.targets import OUTSIDE, Run
from spacy_crup.workflow.distill.training import train
from tests.support.reports import rows_of
from tests.support.tiny import entities, toy_docs, write_columns
from tests.support.training import ALL_ENTITIES, OLD_ENTITIES, SENTENCE, marked, teach
from tests.workflow.distill.conftest import BRIEF


def test_the_student_finds_the_old_labels_and_the_new(distilled, teacher):
    assert distilled.nlp.pipe_names == ["tagger", "distilled_ner", "ner"]
    assert entities(distilled.nlp(SENTENCE)) == entities(teacher(SENTENCE)) == ALL_ENTITIES
    assert rows_of(distilled.comparison)["DRUG"].after.f1 > 0.9
    assert distilled.comparison.after.size_bytes > 0


@pytest.mark.parametrize("from_stock", [True, False])
def test_the_student_starts_from_the_stock_network(teacher, raw_file, from_stock):
    settings = {"from_stock": from_stock, "min_steps": 1, "learn_rate": 1e-9}
    config = {"distill": BRIEF["distill"] | settings}
    nlp = spacy_crup.distill(teacher, raw_file, config=config, measure=False).nlp
    new, old = (
        tok2vec_of(nlp.get_pipe(name)).predict([nlp.make_doc(SENTENCE)])[0]
        for name in ("distilled_ner", "ner")
    )
    assert (new.shape == old.shape and numpy.allclose(new, old, atol=1e-3)) == from_stock


@spacy.Language.component("nest_drugs")
def nest_drugs(doc):
    drugs = [span for span in doc.ents if span.label_ == "DRUG" and span.end < len(doc)]
    outer = [Span(doc, span.start, span.end + 1, "ORDER") for span in drugs]
    set_confidences(doc, [(span, 0.9) for span in drugs + outer])
    return doc


def test_nested_mentions_are_left_out_with_a_warning(teacher_folder, raw_file):
    (nlp := spacy.load(teacher_folder)).add_pipe("nest_drugs")
    made = spacy_crup.distill(
        nlp, raw_file, config={"distill": BRIEF["distill"] | {"min_steps": 1}}
    )
    assert "nested mentions" in made.warnings[-1] and "of ORDER" in made.warnings[-1]
    assert "ORDER" not in rows_of(made.comparison)


def test_a_width_gives_a_new_network(teacher):
    student = make_student(teacher, DistillSettings(width=16))
    assert (student.start, tok2vec_of(student.ner).get_dim("nO")) == (None, 16)


def test_corrections_to_the_stock_ner_are_kept(stock, tiny_encoder, raw_file, tmp_path):
    nlp, text = spacy.load(stock), "yesterday Chen flew to Peru ."
    assert ("Peru", "LOC") in entities(nlp(text))
    correction = [marked(nlp.vocab, text)]
    teach(nlp, correction, labels=["LOC"], encoder=tiny_encoder)
    with pytest.raises(CrupError, match=r"corrects no LOC.*--gold"):
        spacy_crup.distill(nlp, [nlp.make_doc(SENTENCE)], config=BRIEF)
    made = spacy_crup.distill(nlp, raw_file, gold=correction, config=BRIEF)
    assert not made.warnings and not made.comparison.new_labels
    made.nlp.to_disk(tmp_path)
    student = spacy.load(tmp_path)
    assert entities(student(text)) == entities(nlp(text)) == [("Chen", "PER")]
    assert entities(student(SENTENCE)) == OLD_ENTITIES


def test_mentions_may_all_be_in_capitals(teacher):
    student = make_student(teacher, settings := DistillSettings(min_steps=2))
    passages = [[Run(("XANAX",), "DRUG")], [Run(("nothing",), OUTSIDE)]]
    train(student, passages, [], settings, random.Random(0), lambda done, total: None)
    assert student.ner.labels == ("DRUG",)


def test_text_beyond_the_limit_is_counted_and_the_teacher_stays_usable(teacher, raw_file):
    config, docs = {"distill": BRIEF["distill"] | {"max_words": 300, "min_steps": 1}}, []
    made = spacy_crup.distill(
        teacher, raw_file, config=config, on_problems=lambda _: docs.append(teacher("Qwxz left"))
    )
    characters = len(raw_file.read_text().replace("\n", ""))
    assert f"of its {characters:,} characters" in made.comparison.to_dict()["unused"][0]
    assert docs[0].text == "Qwxz left"


def test_other_components_stay_as_they_are(distilled, teacher, stock):
    taggers = (
        nlp.get_pipe("tagger").to_bytes(exclude=["vocab"]) for nlp in (teacher, distilled.nlp)
    )
    assert len(set(taggers)) == 1
    texts = [doc.text for doc in toy_docs(teacher.vocab, 40, [], seed=9)] + ["qq zz 12 , ; Xq"]
    with distilled.nlp.select_pipes(enable="ner"):
        found = list(map(entities, distilled.nlp.pipe(texts)))
    assert found == list(map(entities, spacy.load(stock).pipe(texts)))


def test_the_stock_ner_never_predicts_the_new_label_even_when_saved_after_use(distilled, tmp_path):
    distilled.nlp(SENTENCE)
    distilled.nlp.to_disk(tmp_path)
    nlp = spacy.load(tmp_path, enable="ner")
    # Without this, moves that it was trained on would always outscore zero.
    nlp.get_pipe("ner").model.get_ref("upper").get_param("b")[:10] -= 100
    assert entities(nlp(SENTENCE)) == entities(spacy.load(tmp_path, enable="ner")(SENTENCE))


def test_the_saved_student_has_a_true_meta_and_none_of_the_text(distilled, teacher, tmp_path):
    distilled.nlp.to_disk(tmp_path)
    meta = json.loads((tmp_path / "meta.json").read_text())
    assert (meta["requirements"], meta["performance"]) == ([], {"tag_acc": 0.9})
    assert meta["labels"]["distilled_ner"] == ["DRUG"]
    assert "crup" not in (tmp_path / "config.cfg").read_text()
    assert "zyxwvu" not in (tmp_path / "vocab" / "strings.json").read_text().lower()
    assert "Zyxwvu" not in teacher.vocab.strings


def test_the_same_seed_gives_the_same_model_measured_or_not(distilled, teacher, raw_file):
    again = spacy_crup.distill(teacher, raw_file, config=BRIEF, measure=False)
    assert again.comparison is None
    first, second = (one.nlp.get_pipe("distilled_ner").model for one in (again, distilled))
    assert (first.get_ref("upper").get_param("W") == second.get_ref("upper").get_param("W")).all()


def test_little_text_gets_a_warning_that_says_how_much_is_needed(distilled):
    words, mentions = distilled.warnings
    assert f"{distilled.words:,} words are too few" in words
    assert f"DRUG has only {distilled.mentions['DRUG']} of the 300 mentions" in mentions
    needed = int(mentions.partition("about ")[2].split()[0].replace(",", ""))
    assert 0 <= needed - distilled.words * 300 / distilled.mentions["DRUG"] < 1000


def test_a_little_gold_outweighs_the_teacher_on_much_text(teacher, raw_file):
    missed, false_alarm = (
        teacher.make_doc(f"we gave Chen some {w} .") for w in ("shop", "insulin")
    )
    missed.set_ents([Span(missed, 4, 5, "DRUG"), Span(missed, 2, 3, "PER")])
    false_alarm.set_ents([])
    assert ("shop", "DRUG") not in entities(teacher(missed.text))
    assert ("insulin", "DRUG") in entities(teacher(false_alarm.text))
    config = {"distill": BRIEF["distill"] | {"min_steps": 200}}
    made = spacy_crup.distill(
        teacher, raw_file, gold=[missed, false_alarm], config=config, measure=False
    )
    assert ("shop", "DRUG") in entities(made.nlp(missed.text))
    assert ("insulin", "DRUG") not in entities(made.nlp(false_alarm.text))
    assert "not the gold's PER" in made.warnings[-1]


def test_a_pipeline_of_our_components_alone_is_distilled_whole(shared, raw_file):
    made = spacy_crup.distill(shared, raw_file, config=BRIEF, measure=False)
    assert made.nlp.pipe_names == ["distilled_ner"]
    assert entities(made.nlp(SENTENCE)) == entities(shared(SENTENCE)) != []


def test_edits_to_stock_labels_carry_over(teacher_folder, raw_file, tmp_path):
    nlp = spacy.load(teacher_folder)
    spacy_crup.rename_label(nlp, "PER", "NAME")
    spacy_crup.remove_labels(nlp, ["LOC"])
    made = spacy_crup.distill(nlp, raw_file, config=BRIEF)
    assert not made.comparison.new_labels
    made.nlp.to_disk(tmp_path)
    assert "crup" not in (tmp_path / "config.cfg").read_text()
    found = spacy.load(tmp_path)(SENTENCE)
    assert entities(found) == [("Dara Okafor", "NAME"), ("aspirin", "DRUG")]
    assert [token.ent_iob_ for token in found] == [token.ent_iob_ for token in nlp(SENTENCE)]

    spacy_crup.rename_label(nlp, "DRUG", "LOC")
    with pytest.raises(CrupError, match="LOC is also the name of a stock label"):
        spacy_crup.distill(nlp, raw_file)


def test_the_command_saves_and_reports(cli, teacher_folder, raw_file, tmp_path):
    dev = write_columns(tmp_path / "dev.conll", toy_docs(spacy.blank("en").vocab, 9, ["DRUG"]))
    (config := tmp_path / "a.cfg").write_text("[distill]\nmin_steps = 20\nordinary_text = false\n")
    flags = ["--dev", dev, "--gold", dev, "--config", config, "--json"]
    status, output, errors = cli("distill", teacher_folder, raw_file, "-o", tmp_path / "o", *flags)
    assert status == 0, errors
    assert all(part in errors for part in ("Training: 100%", "Saved", "Warning: DRUG has only"))
    report = json.loads(output)
    assert ("DRUG", "f1") in [(row["label"], row["measure"]) for row in report["retention"]]
    assert report["verdict"]["status"] in ("safe", "draft", "damaged")
    assert "distilled_ner" in spacy.load(tmp_path / "o").pipe_names


@pytest.mark.parametrize(
    ("text", "config", "message"),
    [
        ("nothing happened at the shop today .", BRIEF, "adds no DRUG to these 7 words"),
        (" \n", BRIEF, "no text in it"),
        (SENTENCE, {"learn": {}}, r"no \[distill\] section"),
        (SENTENCE, {"distill": {"width": 0}}, r"in \[distill\]: The setting width is 0"),
    ],
)
def test_bad_input_is_explained(teacher, tmp_path, text, config, message):
    (path := tmp_path / "raw.txt").write_text(text)
    with pytest.raises(CrupError, match=message):
        spacy_crup.distill(teacher, path, config=config)


def test_a_pipeline_that_has_learned_nothing_is_refused(cli, stock, raw_file, tmp_path):
    status, _, errors = cli("distill", stock, raw_file, "-o", tmp_path / "out")
    assert (status, "nothing to distill" in errors, list(tmp_path.iterdir())) == (1, True, [])
