"""`--skip-bad`, and errors whose advice works."""

import json
import tracemalloc

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from spacy_crup.corpus import ReadOptions, read_corpus, read_texts
from spacy_crup.errors import CrupError
from spacy_crup.workflow.check import check

GOOD = {"text": "Mei rests", "label": [[0, 3, "PER"]]}
LINE = json.dumps(GOOD) + "\n"
MEI = "[Mei](PER) rests"
FAULTS = {
    "outside": (
        [GOOD, {"text": "Bo ran", "label": [[0, 2, "PER"], [5, 9, "X"]]}],
        "[Bo](PER) ran?",
    ),
    "no label": ([GOOD, {"text": "Bo ran", "label": [[0, 2, ""]]}], "Bo? ran"),
    "no offset": ([GOOD, {"text": "Bo ran", "label": [[None, 2, "X"]]}], "Bo? ran?"),
    "no text": ([GOOD, {"text": None, "label": []}], None),
    "a broken line": (LINE + '{"text": "cut\n', None),
    "a broken first line": ('{"text": "cut", "label": [[0\n' + LINE, None),
    "a title line": ("My export\n" + LINE, None),
    "a long row": ('text,label\nMei rests,"[[0, 3, ""PER""]]"\nHi, you,[]\n', None),
    "too few tags": ("Mei rests\tB-PER O\nBo ran\tO\n", "Bo? ran?"),
    "too many tags": (
        [{"tokens": ["Mei", "rests"], "tags": ["B-PER", "O"]}, {"tokens": ["Bo"], "tags": "O O"}],
        "Bo?",
    ),
    "inside an entity": ("Mei B-PER\nrests O\n\na B-X\nb\nc I-X\nd B-X\n", "a? b? c? [d](X)"),
    "a foreign tag": ("Mei\tB-PER\nrests\tO\n\na\tX\nb\tO\nc\tB-X\n", "a? b [c](X)"),
    "past the words": (
        [
            {"tokenized_text": ["Mei", "rests"], "ner": [[0, 0, "PER"]]},
            {"tokenized_text": ["Bo"], "ner": [[0, 1, "PER"]]},
        ],
        "Bo?",
    ),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_names_the_option_that_counts_it_and_goes_on(read, marked, name):
    content, rest = FAULTS[name]
    with pytest.raises(CrupError, match=r"line \d.*--skip-bad"):
        read(content)
    corpus = read(content, skip_bad=True)
    assert marked(corpus) == [MEI, *filter(None, [rest])]
    assert [problem.kind for problem in corpus.problems].count("skipped") == 1


def test_a_stray_file_in_a_folder_can_be_skipped(write, english):
    write("Read me first.", "folder/README")
    folder = write([GOOD], "folder/data").parent
    with pytest.raises(CrupError, match=r"README, line 1.*--skip-bad"):
        read_corpus(folder, english)
    assert read_corpus(folder, english, ReadOptions(skip_bad=True)).mentions == {"PER": 1}


@pytest.mark.parametrize(
    "content",
    [
        "Just some text.\n",
        "id,mood\n1,calm\n2,sad\n",
        [{"tweet": "Hi there you", "mood": 1}],
        [{"text": "Mei rests", "entities": [{"from": 0, "to": 3, "type": "PER"}]}],
        [{"tokens": ["Mei", "rests"], "pos_tags": [1, 2], "mentions": [{"from": 0, "to": 1}]}],
        [{"url": "a.txt", "label": [[10, 17, "PER"]]}],
        [["Mei rests", {"cats": {"calm": 1}}]],
    ],
)
@pytest.mark.parametrize("skip_bad", [False, True])
def test_an_unknown_format_gets_the_list_and_no_option(read, content, skip_bad):
    with pytest.raises(CrupError, match=r"format is not known.*brat.*WebAnno") as error:
        read(content, skip_bad=skip_bad)
    assert "--" not in str(error.value)


@pytest.mark.parametrize("content", [f"[{LINE},\n{{]", "a 1\nb 0\n", '{"text": "cut\n'])
def test_skipping_is_not_advised_where_it_cannot_help(read, content):
    with pytest.raises(CrupError) as error:
        read(content)
    assert "--skip-bad" not in str(error.value)
    with pytest.raises(CrupError):
        read(content, skip_bad=True)


def test_text_without_spaces_needs_a_tokenizer_that_splits_it(write):
    path = write([{"text": "東京で寿司を食べた。", "label": [[0, 2, "LOC"], [3, 5, "FOOD"]]}])
    with pytest.raises(CrupError, match=r"--lang zh.*blank:zh"):
        check(path)
    assert "cuts-token" not in [problem.kind for problem in check(path, lang="zh").problems]


def test_texts_count_what_they_skip(write):
    problems = []
    path = write(LINE + '{"text": 7}', "data.jsonl")
    texts = read_texts(path, ReadOptions(skip_bad=True), problems=problems)
    assert (list(texts), [problem.line for problem in problems]) == (["Mei rests"], [2])


def test_raw_text_is_refused_without_being_held(write, english):
    def peak(lines):
        path = write(("word" * 500 + "\n") * lines)
        tracemalloc.start()
        try:
            with pytest.raises(CrupError, match="no entity annotations"):
                read_corpus(path, english)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(7000) - peak(2000) < 2_000_000  # The longer file has 10 MB more.


@settings(
    max_examples=60,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
@given(
    tags=st.lists(st.sampled_from(["O", "B-X", "I-X", "B-Y", "I-Y"]), min_size=1, max_size=8),
    data=st.data(),
)
def test_a_skipped_row_teaches_nothing_that_the_sound_file_does_not(read, tags, data):
    def taught(cells):
        rows = "".join(f"w{index}\t{tag}\n" for index, tag in enumerate(cells))
        doc = read(f"Mei\tB-X\nrests\tO\nwell\tO\n\n{rows}.\tO\n", skip_bad=True).docs[1]
        outside = {(token.i, token.i + 1, "O") for token in doc if token.ent_iob_ == "O"}
        return outside | {(span.start, span.end, span.label_) for span in doc.ents}

    lost = data.draw(st.integers(0, len(tags) - 1))
    sound = taught(tags)
    for start, end, label in taught([*tags[:lost], "", *tags[lost + 1 :]]):
        assert not start <= lost < end
        # Nothing shows that the lost tag was the last of the entity before it.
        assert (start, end, label) in sound or (end == lost and (start, end + 1, label) in sound)
