"""What nobody judged is not a negative."""

import pytest

from spacy_crup.annotations import Entity, unsought_labels
from spacy_crup.corpus import read_corpus
from spacy_crup.errors import CrupError
from spacy_crup.scoring import Counts, score_entities
from spacy_crup.workflow.check import convert
from spacy_crup.workflow.learn.examples import read_golds

TEA = {"text": "tea", "spans": [{"start": 0, "end": 3, "label": "X"}], "answer": "accept"}
TAGGED = "rye B-X\nflour I-X\nis O\n\n"


def left_out(corpus):
    return [problem.text for problem in corpus.problems if problem.kind == "left-out"]


def doccano(pattern):
    """A row with a span for each x, and one without for each dot."""
    spans = ([[0, 3, "X"]] * (mark == "x") for mark in pattern)
    return [{"id": n, "text": f"tea {n}", "label": own} for n, own in enumerate(spans)]


@pytest.mark.parametrize(
    ("pattern", "negatives"),
    [
        ("xx.xxx" + "." * 6, 1),
        ("." * 6 + "xx.xxx", 1),
        ("xx.xx" + "." * 12 + "xxx" + "." * 9, 1),
        ("xxxxxx..", 2),
        ("x...x....x..x....", 13),
    ],
)
def test_a_run_of_empty_rows_that_chance_cannot_explain_is_left_out(read, pattern, negatives):
    corpus = read(doccano(pattern))
    assert (corpus.mentions["X"], corpus.negatives) == (pattern.count("x"), negatives)
    assert len(left_out(corpus)) == pattern.count(".") - negatives


def test_negatives_that_someone_wrote_or_accepted_are_kept(read):
    rows = doccano("x" * 6 + "." * 6)
    assert read([{"text": row["text"], "label": row["label"]} for row in rows]).negatives == 6
    assert read([row | {"answer": "accept"} for row in rows]).negatives == 6


def test_the_unfilled_end_of_a_spreadsheet_is_left_out(read):
    rows = [f'tea {n},"[[0, 3, ""X""]]"' if n < 6 else f"tea {n}," for n in range(12)]
    assert read("\n".join(["text,label", *rows])).texts == 6


def test_an_idle_doccano_user_makes_no_negatives(write, english):
    write(doccano("." * 12), "export/admin")
    folder = write(doccano("x" * 6 + "." * 6), "export/mei").parent
    assert read_corpus(folder, english).texts == 6
    with pytest.raises(CrupError, match=r"12 left out.*unfinished"):
        read_corpus(folder / "admin", english)


def test_a_brat_folder_is_one_project_whose_end_can_be_unseen(write, english):
    for number, label in enumerate(["X", "Y", "X", "Y", "", "", "", ""]):
        write(f"tea {number}", f"brat/{number}.txt")
        folder = write(label and f"T1\t{label} 0 3\ttea\n", f"brat/{number}.ann").parent
    assert list(map(unsought_labels, read_corpus(folder, english).docs)) == [set()] * 4


@pytest.mark.parametrize(
    ("fields", "is_judged"),
    [
        ({"_view_id": "choice", "spans": [{"start": 0, "end": 4, "label": "X"}]}, False),
        ({"_view_id": "classification", "label": "WET", "spans": [{"start": 0, "end": 4}]}, False),
        ({"_view_id": "review", "view_id": "text_input"}, False),
        ({"_view_id": "blocks", "options": []}, False),
        ({"label": "WET"}, False),
        ({"_view_id": "blocks", "options": [], "tokens": []}, True),
        ({"_view_id": "review", "view_id": "ner_manual"}, True),
    ],
)
def test_a_prodigy_answer_counts_only_if_it_is_about_spans(read, fields, is_judged):
    corpus = read([TEA, {"text": "Rain", "answer": "accept", **fields}])
    assert (corpus.texts, left_out(corpus)) == ((2, []) if is_judged else (1, ["Rain"]))


@pytest.mark.parametrize("annotations", ["{}", '{"entities": null}', '{"cats": {"WET": 1}}'])
def test_a_pair_without_a_list_of_entities_is_left_out(read, annotations):
    content = f'[["tea", {{"entities": [[0, 3, "X"]]}}], ["Rain", {annotations}]]'
    assert left_out(read(content)) == ["Rain"]


@pytest.mark.parametrize("tag", ["None", "nan", "NA", "#N/A", "_", "?", "TODO"])
def test_a_placeholder_is_unknown_however_many_words_have_it(read, marked, tag):
    corpus = read(f"{TAGGED}a O\nb {tag}\nc I-X\n\n" + f"d {tag}\n" * 80)
    assert marked(corpus) == ["[rye flour](X) is", "a b? c?"]
    assert [problem.kind for problem in corpus.problems if problem.line] == [
        "placeholder",
        "left-out",
    ]


def test_a_sentence_with_empty_cells_for_tags_is_left_out(read):
    assert left_out(read("word,tag\n" + TAGGED.replace(" ", ",") + "Rain,\nfell,\n")) == [
        "Rain fell"
    ]


def test_a_placeholder_in_place_of_o_needs_a_meaning(read, marked):
    content = TAGGED.replace(" O", " None")
    with pytest.raises(CrupError, match=r"line 3.*'None=O' or 'None=-'"):
        read(content)
    assert marked(content, tag_names={"None": "O"}) == ["[rye flour](X) is"]


def test_a_common_stray_tag_does_not_turn_tags_into_labels(read):
    with pytest.raises(CrupError, match=r"'SKIP' is not written like .* such as 'B-X'"):
        read(TAGGED + "a SKIP\n" * 5)


def test_the_work_of_other_annotators_is_counted(read):
    corpus = read([TEA | {"_annotator_id": name} for name in "ab"], annotator="a")
    assert [problem.line for problem in corpus.problems if problem.kind == "other-annotator"] == [2]


def test_a_folder_of_many_documents_is_annotated_for_all_their_labels(write, tmp_path, english):
    for number in range(30):
        label = "DRUG" if number else "DOSE"
        write([{"text": f"Take number {number}", "spans": [[5, 11, label]]}], f"all/{number}")
    other = write([{"text": "Ask Ann", "spans": [[4, 7, "PER"]]}], "other")
    docs = read_corpus([tmp_path / "all", other], english).docs
    assert list(map(unsought_labels, docs)) == [{"PER"}] * 30 + [{"DOSE", "DRUG"}]


@pytest.mark.parametrize("given", ["files", "folder", "converted"])
def test_a_file_is_taught_and_scored_for_its_own_labels(write, tmp_path, english, given):
    files = [
        write([{"text": "Take aspirin 5 mg", "spans": [[5, 12, "DRUG"]]}], "all/a"),
        write([{"text": "Codeine 2 mg", "spans": [[0, 7, "DRUG"], [8, 12, "DOSE"]]}], "all/b"),
        write([{"text": "It is 5 km", "spans": []}], "all/c"),
    ]
    convert(files, tmp_path / "converted")
    paths = {"files": files, "folder": tmp_path / "all", "converted": tmp_path / "converted"}
    corpus = read_corpus(paths[given], english)
    for labels in (["DRUG", "DOSE"], ["DOSE"]):
        assert [gold.silent_on for gold in read_golds(corpus, labels)] == [{"DOSE"}, set(), set()]
    predicted = [[Entity(13, 17, "DOSE")], [Entity(8, 12, "DOSE")], [Entity(6, 10, "DOSE")]]
    assert score_entities(corpus.docs, predicted, ["DOSE"]).micro == Counts(1, 1, 0)
