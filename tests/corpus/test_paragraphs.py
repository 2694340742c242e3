"""Hard-wrapped prose is read by paragraphs, and any other raw text by lines."""

import textwrap
from itertools import islice, repeat

import pytest

from spacy_crup.corpus import read_corpus, read_texts
from spacy_crup.corpus.paragraphs import paragraphs

PROSE = [
    "We ordered forty pairs of Dr. Martens from the shop in St. Louis, and they never came. Anna "
    "Smith called the warehouse twice, but nobody there could find any trace of the order at all.",
    "Could you look into it before the weekend? Our customers keep asking, and we would rather "
    "not send them elsewhere. The invoice is attached, together with our earlier letters to you.",
]
MAIL = "\n\n".join(
    ["From: Bob\nSubject: Boots", *(textwrap.fill(one, 72) for one in PROSE), "Thanks,\nBob"]
)
CUT_SHORT = textwrap.wrap(" ".join(PROSE), 50)
ONE_A_LINE = {
    "sentences": [f"{line.rstrip('.')}." for line in CUT_SHORT],
    "titles": [line.capitalize() for line in CUT_SHORT],
    "queries": [line.lower().replace(".", "").replace("?", "") for line in CUT_SHORT],
    "posts": [" ".join(PROSE).lower()[7 * n :][: 30 + n * 37 % 110] + "x" for n in range(20)],
    "log": [f"worker {n} has finished. It now waits for job {n + 1}" for n in range(20)],
    "dated log": [f"10:{n} {line}" for n, line in enumerate(CUT_SHORT, 10)],
    "list": textwrap.wrap(" ".join(PROSE), 20),
}


@pytest.mark.parametrize("kind", ONE_A_LINE)
def test_lines_of_their_own_are_not_joined(write, kind):
    assert list(read_texts(write("\n".join(ONE_A_LINE[kind])))) == ONE_A_LINE[kind]


def test_mail_is_read_by_paragraphs_with_their_line_breaks(write, english):
    docs = read_corpus(write(MAIL), english, allow_raw=True).docs
    assert [doc.text for doc in docs] == list(read_texts(write(MAIL))) == MAIL.split("\n\n")
    quoted = textwrap.indent(MAIL, "> ", lambda line: True)
    assert textwrap.indent(MAIL.split("\n\n")[1], "> ") in read_texts(write(quoted))


@pytest.mark.parametrize("width", [35, 60, 80])
def test_without_blank_lines_a_short_line_ends_a_paragraph(write, width):
    wrapped = [textwrap.fill(one, width) for one in PROSE]
    assert list(read_texts(write("\n".join(wrapped)))) == wrapped


def test_a_short_text_may_be_wrapped_at_its_names(write):
    text = (
        "The board met on Monday to hear the report of Anna\n"
        "Smith, who had come from the office. She and Daniel\n"
        "Okafor will open a second shop in the spring, if\n"
        "nothing comes between."
    )
    assert list(read_texts(write(text))) == [text]


def test_a_paragraph_without_an_end_is_still_streamed():
    (_, first), (number, _) = islice(paragraphs(enumerate(repeat("word " * 10), 1), 50), 2)
    assert number == first.count("\n") + 2 < 1000
