import spacy
from hypothesis import given
from hypothesis import strategies as st
from spacy.training import Example
from spacy.vocab import Vocab

from spacy_crup.linear.component import LinearRecognizer
from spacy_crup.pipeline.gold import read_gold
from spacy_crup.workflow.learn.cross_validation import FOLDS, deal
from tests.support.tiny import toy_docs
from tests.support.training import marked, teach

VOCAB = Vocab()


@given(st.lists(st.tuples(st.integers(0, 12), st.booleans()), max_size=25), st.integers(0, 9))
def test_folds_part_the_texts_keep_repeats_together_and_all_have_mentions(texts, seed):
    docs = [marked(VOCAB, f"text{number} here{'/X' * is_marked}") for number, is_marked in texts]
    folds = deal([read_gold(Example(doc, doc)) for doc in docs], ["X"], seed)
    with_mention = {number for number, is_marked in texts if is_marked}
    assert len(folds) == (min(FOLDS, len(with_mention)) if len(with_mention) > 1 else 0)
    if folds:
        assert sorted(index for fold in folds for index in fold) == list(range(len(texts)))
        numbers = [{texts[index][0] for index in fold} for fold in folds]
        assert sum(map(len, numbers)) == len(set().union(*numbers))
        assert all(own & with_mention for own in numbers)


def test_every_mention_is_scored_once_by_a_fit_that_has_not_seen_it(trained_folders, monkeypatch):
    nlp, fit, fitted = spacy.load(trained_folders["linear_ner"]), LinearRecognizer.fit, []

    def noting(learner, golds, *arguments, **options):
        fitted.append({tuple(gold.words) for gold in golds if gold.labels})
        return fit(learner, golds, *arguments, **options)

    monkeypatch.setattr(LinearRecognizer, "fit", noting)
    docs = toy_docs(nlp.vocab, 40, ["DRUG"], seed=3)
    report = teach(nlp, docs, measure=True)
    assert report.comparison.new_labels["DRUG"].scores.support == report.mentions["DRUG"]
    *folds, everything = fitted
    assert all(sum(text not in fold for fold in folds) == 1 for text in everything)
