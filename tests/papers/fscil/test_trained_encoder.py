import spacy

import spacy_crup
from tests.support.tiny import toy_docs


def test_a_linear_layer_on_a_trained_encoder_starts_at_random_for_new_labels_alone(tiny_encoder):
    model = {"hidden_width": 0, "encoder": {"trained_depth": 1.0}}
    settings = {"prior": None, "protect_old_labels": False, "replay_weight": 0.0, "model": model}
    config = {"components": {"fscil_crf_ner": settings}, "learn": {"epochs": 1, "learn_rate": 1e-9}}
    nlp = spacy.blank("xx")
    for labels in (["PER"], ["PER", "LOC"]):
        docs = toy_docs(nlp.vocab, 20, labels)
        spacy_crup.learn(nlp, docs, encoder=tiny_encoder, config=config, measure=False)
    ner = nlp.get_pipe("fscil_crf_ner")
    is_random = [
        {
            ner.labels[index]: bool(rows.abs().max() > 1e-3)
            for index, rows in zip(block.labels, block.output.weight.split(2), strict=True)
        }
        for block in ner.head.blocks
    ]
    assert is_random == [{"PER": True}, {"PER": False, "LOC": True}]
