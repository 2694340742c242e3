"""brat, PubTator, WebAnno TSV and CoNLL-U, each as its specification has it."""

import zipfile

import pytest

from spacy_crup.corpus import ReadOptions, read_corpus, read_texts
from spacy_crup.errors import CrupError

BRAT_TEXT = "Mei takes folic\r\nacid for left and right knee\r\n"
BRAT_MARKS = (
    "T1\tPER 0 3\tMei\n"
    "T2\tDRUG 10 15;17 21\tfolic acid\n"
    "T3\tSITE 26 30;41 45\tleft knee\n"
    "R1\tTakes Arg1:T1 Arg2:T2\nA1\tNegated T2\n#1\tAnnotatorNotes T1\tT9 X 1 2\n*\tEquiv T1 T2\n"
)


def entities(corpus):
    return [(span.text, span.label_) for doc in corpus.docs for span in doc.ents]


@pytest.mark.parametrize("given", ["", "a.txt", "a.ann", "zip"])
def test_brat_is_read_once_however_it_is_named(write, tmp_path, english, given):
    files = {"a.txt": BRAT_TEXT, "a.ann": BRAT_MARKS, "annotation.conf": "[entities]\nPER\n"}
    with zipfile.ZipFile(tmp_path / "zip", "w") as archive:
        for name, content in files.items():
            folder = write(content, f"brat/{name}").parent
            archive.writestr(f"inner/{name}", content)
    corpus = read_corpus(tmp_path / "zip" if given == "zip" else folder / given, english)
    assert entities(corpus) == [("Mei", "PER"), ("folic\r\nacid", "DRUG")]
    assert [token.text for token in corpus.docs[0] if not token.ent_iob] == ["left", "knee"]
    assert [(p.kind, p.line) for p in corpus.problems if p.file] == [("discontinuous", 3)]


def test_brat_names_the_line_of_a_bad_span_and_a_missing_text(write, english):
    marks = write("T1\tPER 0 3\tMei\nT2\tPER 70 73\tBob\n", "a.ann")
    with pytest.raises(CrupError, match=r"a\.txt is not beside"):
        read_corpus(marks, english)
    write("Mei rests", "a.txt")
    with pytest.raises(CrupError, match=r"a\.ann, line 2.*--skip-bad"):
        read_corpus(marks, english)
    assert list(read_texts(marks.parent)) == ["Mei rests"]


def test_a_brat_trigger_is_an_entity_only_on_request(write, english):
    write("Sony bought Aiwa", "a.txt")
    marks = write("T1\tOrg 0 4\tSony\nT2\tBuy 5 11\tbought\nE1\tBuy:T2 Buyer:T1\n", "a.ann")
    corpus = read_corpus(marks, english)
    assert (corpus.labels, corpus.problems[0].kind) == (("Org",), "event-trigger")
    assert read_corpus(marks, english, ReadOptions(spans_key="triggers")).labels == ("Buy", "Org")


def test_pubtator_passes_over_relations_and_needs_no_blank_lines(read):
    corpus = read(
        "7|t|Aspirin helps.\n7|a|It eases gout.\n7\t0\t7\tAspirin\tChemical\tD1\n"
        "7\t24\t28\tgout\tDisease\n7\tCID\tD1\tD2\n8|t|Only a title\n8|a|\n"
    )
    assert [doc.text for doc in corpus.docs] == ["Aspirin helps. It eases gout.", "Only a title"]
    assert entities(corpus) == [("Aspirin", "Chemical"), ("gout", "Disease")]
    with pytest.raises(CrupError, match="line 2: Expected a mention in '7'"):
        read("7|t|Aspirin\n9\t0\t7\tAspirin\tChemical\n7\t0\t7\tAspirin\tChemical\n")


def webanno(layers, *rows):
    """Each row is an id, offsets, a word and its cells, with spaces for tabs."""
    header = "".join(f"#T_{layer}\n" for layer in layers)
    body = "".join(row.replace(" ", "\t") + "\t\n" for row in rows)
    return f"#FORMAT=WebAnno TSV 3.3\n{header}\n\n#Text=unused\n{body}"


POS = "SP=de.tudarmstadt.ukp.dkpro.core.api.lexmorph.type.pos.POS|PosValue"
OWN = "SP=webanno.custom.Span|value"
RELATION = "RL=webanno.custom.Link|value|BT_webanno.custom.Span"


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (webanno([POS, OWN, RELATION], "1-1 0-3 Mei NN PER knows 1-1"), [("Mei", "PER")]),
        (webanno([OWN], "1-1 0-1 a X", "1-2 2-3 b X"), [("a", "X"), ("b", "X")]),
        (webanno([OWN], "1-1 0-1 a X[1]|Y[2]", "1-2 1-2 - X[1]"), [("a-", "X")]),
        (webanno([OWN], "1-1 0-1 a X[1]", "2-1 2-3 b X[1]"), [("a b", "X")]),
        (webanno([OWN], r"1-1 0-3 a\_b X\_Y\|Z\[1\]"), [("a_b", "X_Y|Z[1]")]),
        (webanno([OWN], "1-1 0-7 🤕gouty _", "1-1.1 2-6 gout X"), [("gout", "X")]),
        (webanno([OWN], "1-1 0-1 a X[1]", "1-2 2-4 bc X[1]", "1-2.1 2-3 b X[1]"), [("a b", "X")]),
        (webanno([OWN], "1-1 0-1 a B-X", "1-2 2-3 b I-X"), [("a b", "X")]),
        (
            webanno(["SP=c.Drug|", "SP=c.Dose|"], "1-1 0-1 a * _", "1-2 2-3 b _ *"),
            [("a", "Drug"), ("b", "Dose")],
        ),
        (webanno(["SP=c.S|kind|ROLE_c.S:l_c.L|c.S"], "1-1 0-1 a X p1 1-1"), [("a", "X")]),
        (2 * webanno([OWN], "1-1 0-1 a X[1]", "1-2 2-3 b X[1]"), 2 * [("a b", "X")]),
    ],
    ids=[
        "layers",
        "neighbours",
        "stacked",
        "sentences",
        "escapes",
        "sub-token",
        "prefix",
        "tags",
        "types",
        "slots",
        "joined",
    ],
)
def test_webanno(read, content, expected):
    assert entities(read(content)) == expected


def test_webanno_asks_which_layer_and_does_not_guess_a_label(marked):
    content = webanno([OWN, "SP=c.Other|kind"], "1-1 0-1 a X Y", "1-2 2-3 b * _")
    with pytest.raises(CrupError, match=r"'Span\.value', 'Other\.kind'.*--spans-key"):
        marked(content)
    assert marked(content, spans_key="Other") == ["[a](Y) b"]
    with pytest.raises(CrupError, match=r"line 8.*'b' has no label.*--skip-bad"):
        marked(content, spans_key="Span")
    assert marked(content, spans_key="Span.value", skip_bad=True) == ["[a](X) b?"]


def conllu(*rows):
    cells = (row.split() for row in rows)
    return "".join("\t".join([id_, word, *"_______", *rest]) + "\n" for id_, word, *rest in cells)


@pytest.mark.parametrize("tag", ["NE={}", "SpaceAfter=Yes|ner={}", "{}", "_ {}"])
def test_conllu_has_no_tokens_for_ranges_and_empty_nodes(marked, tag):
    blank = "_ _" if " " in tag else "_"
    content = conllu(
        f"1 Voy {tag.format('O')}",
        f"2-3 al {blank}",
        f"2 a {tag.format('O')}",
        f"3 el {tag.format('B-LOC')}",
        f"3.1 voy {blank}",
        f"4 Prado {tag.format('I-LOC')}",
    )
    assert marked("# text = Voy al Prado\n" + content) == ["Voy a [el Prado](LOC)"]


def test_conllu_keeps_its_spaces_and_takes_no_key_for_outside(read):
    corpus = read(conllu("1 X NE=B-ORG|SpaceAfter=No", "2 -ray NE=I-ORG|Gloss=B-ok", "3 won _"))
    assert (corpus.docs[0].text, entities(corpus)) == ("X-ray won", [("X-ray", "ORG")])


def test_a_conllu_sentence_without_the_o_of_the_others_was_not_annotated(marked):
    content = conllu("1 Mei NE=B-PER", "2 ran NE=O") + "\n" + conllu("1 Bo _")
    assert marked(content) == ["[Mei](PER) ran"]


def test_conllu_plus_declares_its_columns(marked):
    content = "# global.columns = ID FORM UPOS NE:A NE:B\n1\ta\tX\tB-X\t*\n2\tb\tX\t*\tB-Y\n"
    with pytest.raises(CrupError, match="--tag-column"):
        marked(content)
    assert marked(content, tag_column="NE:B") == marked(content, tag_column=5) == ["a [b](Y)"]


def test_a_treebank_without_entities_is_raw_text(write, english):
    path = write(conllu("1 Hi SpaceAfter=No", "2 ! _"))
    assert list(read_texts(path)) == ["Hi!"]
    with pytest.raises(CrupError, match="no entity annotations"):
        read_corpus(path, english, ReadOptions())
