"""A label learns the form of its marked mentions, and that of no other words."""

import spacy
import torch

from spacy_crup.linear.form import FormScoring, count_forms, form_scores, form_weights, forms_of
from spacy_crup.words import Joint, read_words
from tests.support.training import marked, teach

NLP = spacy.blank("xx")
ORDERS = ["PO-48291", "PO-10023", "PO-77512", "PO-55087", "PO-30998", "PO-91827"]
NAMES = ["Ada Byron", "Chen", "Maria Costa Lopez", "Okafor", "Tom Hale", "Ingrid Larsen"]


def form(text):
    words = read_words(NLP(text))
    return forms_of(
        words.texts, torch.tensor(words.joints), *torch.tensor([[0], [len(words.texts)]])
    )


def counted(examples, between=Joint.STOP):
    each = [read_words(NLP(text)) for text in examples]
    texts = [text for words in each for text in words.texts]
    joints = torch.tensor([joint for words in each for joint in words.joints])
    ends = (lengths := torch.tensor([len(words.texts) for words in each])).cumsum(0)
    joints[ends - lengths] = between
    return count_forms(texts, joints, ends - lengths, ends)[None]


def scores(examples, texts, touching=0.0, between=Joint.STOP):
    forms, labels = torch.cat(list(map(form, texts))), torch.zeros(len(texts), dtype=torch.long)
    return form_scores(forms, touching, labels, counted(examples, between), FormScoring())


def test_a_code_scores_above_its_parts_and_above_other_codes():
    whole, *others = scores(ORDERS, ["PO-66340", "66340", "PO", "PO-66340 now", "QX-66340", "4.2"])
    assert whole > 0
    assert all(whole - other > 1 for other in others)


def test_form_counts_more_for_a_label_whose_mentions_are_alike():
    of_orders = scores(ORDERS, ["PO-66340", "someone"])
    of_names = scores(NAMES, ["Paula Marsh", "someone"])
    assert of_orders[0] - of_orders[1] > 3 * (of_names[0] - of_names[1]) > 0


def test_form_counts_less_with_many_mentions_and_with_those_that_it_has_not_counted():
    counts = torch.cat([counted(ORDERS), counted(ORDERS * 50), counted(ORDERS)])
    few, many, older = form_weights(counts, torch.tensor([6, 300, 60]), FormScoring())
    assert max(many, older) < few / 10


def test_the_space_before_a_unit_is_no_part_of_the_form():
    assert torch.equal(form("50 mg"), form("50mg"))
    assert not torch.equal(form("A 50"), form("A50"))


def test_touching_counts_only_against_long_mentions_that_were_not_seen_to_touch():
    assert scores(NAMES, ["Hale"], touching=1.0, between=Joint.SPACE) == scores(NAMES, ["Hale"])
    assert scores(NAMES, ["Hale"], touching=1.0) < scores(NAMES, ["Hale"])
    assert scores(ORDERS, ["PO-1"], touching=1.0) == scores(ORDERS, ["PO-1"])


def taught(tiny_encoder, *lessons):
    nlp = spacy.blank("xx")
    for texts in lessons:
        teach(nlp, [marked(nlp.vocab, text) for text in texts], encoder=tiny_encoder)
    return nlp


def test_the_counts_hold_nothing_of_unmarked_words_and_add_up_over_calls(tiny_encoder):
    def counts(*lessons):
        return taught(tiny_encoder, *lessons).get_pipe("linear_ner").head.posterior.form_counts

    secret = [f"Margaret 4111-1111 sent {order}/ORDER today" for order in ORDERS]
    plain = [f"{order}/ORDER came" for order in ORDERS]
    assert counts(secret).sum() > 0
    assert torch.equal(counts(secret), counts(plain[:2], plain[2:]))
