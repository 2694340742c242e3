"""Input that goes unused is counted, in the warnings and in every form of the report."""

import json

from spacy_crup.corpus import ReadOptions
from spacy_crup.workflow.learn import distant
from spacy_crup.workflow.learn.raw import RawText
from tests.support.tiny import toy_docs
from tests.support.training import teach, toy_texts


def test_long_text_and_many_terms_are_counted(trained, tmp_path, monkeypatch):
    monkeypatch.setattr("spacy_crup.workflow.terms.SAMPLE_WORDS", 50)
    monkeypatch.setattr(distant, "MOST_BARE_TERMS", 3)
    texts = list(dict.fromkeys(text.strip() for text in toy_texts(60)))
    lines = [*(json.dumps({"text": text}) for text in texts), "{broken"]
    (raw := tmp_path / "raw.jsonl").write_text("\n".join(lines))
    terms = [f"term{number}" for number in range(10)]
    report = teach(
        trained,
        toy_docs(trained.vocab, 4, ["DRUG"]),
        terms=terms,
        labels=["DRUG"],
        text=raw,
        options=ReadOptions(skip_bad=True),
        measure=True,
    )
    kinds = [problem.kind for problem in report.problems]
    assert (kinds.count("unused"), kinds.count("skipped")) == (2, 1)
    counts = ("7 of 10 terms", f"its {len(''.join(texts)):,} characters", "over 1 fault")
    for form in (report.comparison.to_html(), json.dumps(report.comparison.to_dict())):
        assert all(count in form for count in counts)


def test_a_line_over_the_pipelines_limit_is_used_whole(trained, tmp_path):
    trained.max_length, line = 40, " ".join(toy_texts(9))
    (path := tmp_path / "raw.txt").write_text(line)
    raw = RawText(path, trained, None)
    docs = list(raw.docs)
    assert ("".join(doc.text for doc in docs), raw.problems(docs)) == (line, [])
