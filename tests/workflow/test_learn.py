import spacy_crup
from tests.support.tiny import toy_docs


def f1(nlp, labels):
    scores = spacy_crup.evaluate(nlp, toy_docs(nlp.vocab, 60, labels, seed=99))
    return {label: counts.f1 for label, counts in scores.per_label.items()}


def test_a_saved_pipeline_learns_another_label_and_keeps_the_old(trained):
    report = spacy_crup.learn(trained, toy_docs(trained.vocab, 30, ["DRUG"], seed=5))
    assert min(f1(trained, ["PER", "LOC", "DRUG"]).values()) > 0.95
    assert report.comparison.new_labels["DRUG"].scores.f1 > 0.8
    assert report.comparison.largest_drop < 2
