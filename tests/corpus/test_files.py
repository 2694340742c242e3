"""Encodings, damage and limits."""

import gzip
import io
import json
import zipfile
import zlib

import pytest

from spacy_crup.corpus import limits, read_corpus, read_texts
from spacy_crup.errors import CrupError

RUSSIAN = "Москва\tB-LOC\nспит\tO\n"


def zipped(content):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("member", content)
    return buffer.getvalue()


def test_a_legacy_encoding_other_than_latin_1_must_be_named(marked):
    with pytest.raises(CrupError, match=r"line 1.*--encoding"):
        marked(RUSSIAN.encode("cp1251"))
    assert marked(RUSSIAN.encode("cp1251"), encoding="cp1251") == ["[Москва](LOC) спит"]
    with pytest.raises(CrupError, match="not a known encoding"):
        marked(RUSSIAN, encoding="rot13")


def test_latin_1_is_read_with_a_warning(read):
    problem = read("a\tO\nRenée\tB-PER\n".encode("latin-1")).problems[0]
    assert (problem.kind, problem.line, problem.text) == ("encoding", 2, "Renée\tB-PER")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "utf-16-le"])
def test_unicode_is_read_even_if_it_resembles_no_language(write, encoding):
    text = "| ; Xж 7 🤕 #tag éß药ж."
    assert list(read_texts(write(text.encode(encoding)))) == [text]


def test_the_first_accent_may_come_late(write):
    content = "plain words\n" * 100_000 + "Renée’s café is open.\n"
    with pytest.raises(CrupError, match=r"line 100001.*--encoding"):
        list(read_texts(write(content.encode("cp1252"))))


@pytest.mark.parametrize("text", ["a", "a +ADw-b+AD4- ~{c~}", "\x1b[31mERROR\x1b[0m \x07disk full"])
def test_ascii_is_read_without_a_warning_whatever_it_resembles(write, text):
    problems = []
    assert (list(read_texts(write(text), problems=problems)), problems) == ([text], [])


@pytest.mark.parametrize(
    "text", ["Renée’s café – 5 €", "Größe: „klein“", "informação", "Où", "Xanax®"]
)
def test_a_short_western_text_keeps_its_characters(read, text):
    row = json.dumps({"text": text, "label": []}, ensure_ascii=False)
    assert read(row.encode("cp1252")).docs[0].text == text


def test_a_byte_order_mark_outranks_the_named_encoding(marked):
    assert marked(RUSSIAN.encode("utf-8-sig"), encoding="cp1251") == ["[Москва](LOC) спит"]


def test_damaged_utf_8_is_not_taken_for_latin_1(read):
    with pytest.raises(CrupError, match="line 2"):
        read("Renée\tB-PER\n".encode() + b"caf\xe9\tO\n")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (gzip.compress(RUSSIAN.encode())[:-10], "damaged"),
        (zipped(RUSSIAN)[:-10], "damaged"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)), "binary"),
        (b"[" * 100_000, "nested too deeply"),
        (b'{"text": "a", "id": ' + b"1" * 5000 + b"}", "digits"),
    ],
    ids=["gzip", "zip", "image", "brackets", "number"],
)
def test_damaged_files_are_refused(read, content, message):
    with pytest.raises(CrupError, match=message):
        read(content)


def test_a_missing_file_is_named(tmp_path, english):
    with pytest.raises(CrupError, match="absent: There is no such file"):
        read_corpus(tmp_path / "absent", english)


@pytest.mark.parametrize(
    "content",
    ["x" * 9000, json.dumps({"text": "x" * 9000}), 'id,text\n1,"' + "x\n" * 9000 + '"'],
    ids=["text", "json", "csv"],
)
def test_a_long_record_is_refused(write, monkeypatch, content):
    monkeypatch.setattr(limits, "MAX_RECORD_CHARACTERS", 5000)
    with pytest.raises(CrupError, match="limit of 5,000"):
        list(read_texts(write(content, "data.csv")))


def test_the_record_limit_does_not_apply_to_a_minified_array(write, monkeypatch):
    monkeypatch.setattr(limits, "MAX_RECORD_CHARACTERS", 5000)
    texts = [f"text {number}" for number in range(3000)]
    content = json.dumps({"annotations": [[text, {"entities": []}] for text in texts]})
    assert list(read_texts(write(content))) == texts


def test_a_record_of_an_array_is_named_by_its_number(read):
    with pytest.raises(CrupError, match="data, record 2"):
        read(json.dumps([{"text": "a", "label": []}, {"text": "b", "label": [[0, 9, "X"]]}]))


TEA, ALE = (json.dumps({"text": text, "label": [[0, 3, "X"]]}) for text in ("tea", "ale"))


@pytest.mark.parametrize(
    "content",
    [
        "\n".join(json.dumps(json.loads(row), indent=2) for row in (TEA, ALE)),
        f"{TEA}\ufeff{ALE}",
        f"[{TEA}]\n[{ALE}]",
        f"{TEA}\n{ALE}".replace('", ', '",\n '),
        f'{{"data": [{TEA},\n{ALE}]}}',
        '{"annotations": [null, ["tea", {"entities": [[0, 3, "X"]]}], '
        '["ale", {"entities": [[0, 3, "X"]]}]]}',
    ],
    ids=["jq", "joined lines", "joined arrays", "wrapped lines", "wrapper", "null"],
)
def test_json_is_read_however_it_is_laid_out(marked, content):
    assert marked(content) == ["[tea](X)", "[ale](X)"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f"// export\n{TEA}\n{ALE}", "line 1.*Comments"),
        (f"```json\n[\n{TEA},\n{ALE}\n]\n```", "line 1.*code fences"),
        (f"[\n{TEA},\n{ALE},\n]", "line 4.*comma follows the last"),
    ],
)
def test_what_is_nearly_json_is_refused_and_not_read_as_plain_text(write, content, message):
    with pytest.raises(CrupError, match=message):
        list(read_texts(write(content, "data.json")))


@pytest.mark.parametrize("pack", [gzip.compress, zipped, zlib.compress])
def test_a_file_that_unpacks_too_far_is_refused(read, monkeypatch, pack):
    monkeypatch.setattr(limits, "UNPACKED_ALLOWANCE", 10_000)
    with pytest.raises(CrupError, match="unpacks to more than"):
        read(pack(b"version\n" * 500_000))


def test_the_members_of_an_archive_share_its_limit(read, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_ALLOWANCE", 10**6)
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name in "abc":
            archive.writestr(name, gzip.compress(b"version\n" * 100_000))
    with pytest.raises(CrupError, match="data/a: The file unpacks to more than"):
        read(packed.getvalue())


@pytest.mark.parametrize(
    "content",
    [
        "nlu:\n- intent: b\n- &i\n  intent: a\n  examples: [&t tea"
        + ", *t" * 200
        + "]\n"
        + "- *i\n" * 200,
        "- text: a\n- &r\n  text: tea\n  spans: [&t tea" + ", *t" * 200 + "]\n" + "- *r\n" * 200,
        "- text: tea\n  spans: &r [*r]\n  label: []\n",
    ],
    ids=["rasa", "rows", "circle"],
)
def test_yaml_whose_aliases_multiply_it_is_refused(read, content):
    with pytest.raises(CrupError, match=r"aliases|nested too deeply"):
        read(content)


def test_a_long_run_of_marks_reaches_the_tokenizer_in_pieces(read, english, monkeypatch):
    lengths, make_doc = [], english.make_doc
    monkeypatch.setattr(
        english, "make_doc", lambda text: lengths.append(len(text)) or make_doc(text)
    )
    text = "Wow" + "!" * 1000 + "  tea"
    (doc,) = read([{"text": text, "label": [[1005, 1008, "X"]]}]).docs
    assert (doc.text, doc.ents[0].text, len(doc)) == (text, "tea", 1003)
    assert max(lengths) < 100
