"""What the page of `evaluate` says, and how it looks on a phone."""

import pytest

from spacy_crup import evaluate
from spacy_crup.report.diagnosis import causes_table, confusions_table, findings
from tests.support.training import marked

LONG_LABEL = "A_LABEL_WITH_A_NAME_THAT_IS_TOO_LONG_FOR_A_PHONE"


def test_a_wrong_entity_on_a_gold_one_is_one_confusion(ruler):
    nlp = ruler({"Ann": "LOC", "Bob": "PER", "Rome": "GPE", "left": "PER"})
    texts = ["Ann/PER met Ann/PER", "Bob_Lee/PER left", "in Rome/LOC or Oslo/LOC"]
    scores = evaluate(nlp, [marked(nlp.vocab, text) for text in texts])
    mistakes = scores.mistakes
    assert set(confusions_table(mistakes).rows) == {
        ("PER", "LOC", "2"),
        ("PER", "PER, other boundaries", "1"),
        ("(nothing)", "PER", "1"),
        ("LOC", "GPE", "1"),
        ("LOC", "(nothing)", "1"),
    }
    assert list(findings(scores, mistakes, shows_precision=True)) == [
        "F1 0.0 on 5 mentions.",
        "The weakest label, PER, finds 0 of 3 mentions, and has 2 false alarms.",
        'The most frequent cause of a mistake is "rule" (9 of 9).',
    ]
    assert [(row[0], *row[2:]) for row in causes_table(mistakes).rows] == [("rule", "4", "5")]


@pytest.fixture
def page(browser, cli, trained_folders, tmp_path):
    lines = [f"word{n} B-KIND_{n % 12}\nto O\nOslo B-LOC\n" for n in range(200)]
    lines += [f"{'x' * 90} B-{LONG_LABEL}\nAlice O\n", "Alice I-PER\nflew B-LOC\n"]
    (data := tmp_path / "<dev>.txt").write_text("\n".join(lines))
    assert (
        cli("evaluate", trained_folders["linear_ner"], data, "--html", tmp_path / "a.html")[0] == 0
    )
    with browser.new_context(viewport={"width": 360, "height": 740}) as context:
        (page := context.new_page()).goto((tmp_path / "a.html").as_uri())
        yield page


def test_on_a_phone_the_page_opens_with_what_matters_and_folds_the_rest(page, trained_folders):
    subject = page.inner_text(".subject")
    assert str(trained_folders["linear_ner"]) in subject
    assert "<dev>.txt" in subject
    assert page.locator(".verdict strong").bounding_box()["y"] < 300
    assert "has no label" in page.inner_text("p.warning")
    assert "<dev>.txt, line" in page.text_content("details.warning")
    assert page.locator("figure polyline").count() == 2
    shown = page.locator("li:visible, tr:visible")
    assert shown.count() < 50
    for summary in page.locator("summary").all():
        summary.click()
    assert shown.count() == page.locator("li, tr").count() > 220
    boxes = page.locator("html, .scroll")
    assert not any(boxes.evaluate_all("all => all.map(one => one.scrollWidth - one.clientWidth)"))
