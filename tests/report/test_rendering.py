import io
from html.parser import HTMLParser

import pytest
from rich.console import Console
from spacy.tokens import Doc

from spacy_crup.report.layout import mistake_lists
from spacy_crup.report.terminal import render_comparison, render_mistakes, render_verdict
from spacy_crup.scoring import Counts, Scores
from spacy_crup.workflow.compare import compare
from spacy_crup.workflow.evaluate import evaluate

NEW_LABEL = '"><img src=x>[/b]'
OLD_LABEL = "</svg>[red]\x1b[2J"
SOURCE = "<i>[blink]held out"
WORDS = ["<script>alert(1)</script>", "[link=x]", "{{7*7}}", ":smile:", "\x1b]0;title\x07"]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = [], set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes.update(name for name, _ in attributes)

    def handle_data(self, data):
        self.text += data


@pytest.fixture(scope="module")
def marked_up(ruler):
    old, new = ruler({"Ann": OLD_LABEL, "Bob": OLD_LABEL}), ruler({"Ann": OLD_LABEL})
    new.get_pipe("entity_ruler").add_patterns(
        [{"label": NEW_LABEL, "pattern": [{"ORTH": word}]} for word in ("Bob", WORDS[0])]
    )
    comparison = compare(old, new, [Doc(new.vocab, words=["Ann", "Bob", *WORDS])])
    return comparison.with_scores(Scores({NEW_LABEL: Counts(1)}), SOURCE, {NEW_LABEL: ()})


def test_markup_stays_text_in_html(marked_up):
    page = Page(marked_up.to_html())
    assert not {"script", "img", "i"} & set(page.tags)
    for text in (NEW_LABEL, OLD_LABEL, SOURCE, *WORDS):
        assert text in page.text


def test_the_page_has_a_chart_and_highlights_and_refers_to_nothing(marked_up):
    page = Page(marked_up.to_html())
    assert page.tags.count("mark") == 5
    assert page.tags.count("rect") == 4  # Two bars and their two keys.
    assert not {"src", "href"} & page.attributes
    assert "url(" not in page.text
    assert "@import" not in page.text


def test_markup_stays_text_in_a_terminal(marked_up):
    console = Console(file=io.StringIO(), width=200, color_system=None)
    console.print(render_verdict(marked_up.verdict), render_comparison(marked_up))
    shown = console.file.getvalue()
    assert "\x1b" not in shown
    for text in (NEW_LABEL, r"</svg>[red]\x1b[2J", SOURCE, *WORDS[:-1], r"\x1b]0;title\x07"):
        assert text in shown


def test_markup_stays_text_in_the_lists_of_mistakes(ruler):
    nlp = ruler({"Ann": NEW_LABEL})
    gold = Doc(nlp.vocab, words=[WORDS[0], "Ann", WORDS[-1]], ents=["O", f"B-{OLD_LABEL}", "O"])
    result = evaluate(nlp, [gold], labels=[OLD_LABEL, NEW_LABEL])
    page = Page(result.to_html())
    assert not {"script", "img", "svg"} & set(page.tags)
    assert f'gold: "Ann" as {OLD_LABEL}' in page.text
    console = Console(file=io.StringIO(), width=200, color_system=None)
    console.print(*(render_mistakes(found) for found in mistake_lists(result.mistakes)))
    shown = console.file.getvalue()
    assert "\x1b" not in shown
    assert f"{WORDS[0]} [Ann | {NEW_LABEL}]" in shown


@pytest.mark.parametrize(("other_words", "precision"), [("O", "100.0"), (None, "not measured")])
def test_precision_is_not_measured_on_gold_that_rules_nothing_out(ruler, other_words, precision):
    nlp = ruler({"Ann": "PERSON"})
    gold = Doc(nlp.vocab, words=["Ann", "left"], ents=["B-PERSON", other_words])
    assert evaluate(nlp, [gold]).table.rows == [("PERSON", precision, "100.0", precision, "1")]
