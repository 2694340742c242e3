"""A pipeline that nests mentions as ours do, but finds them by their words."""

import re

import spacy
from spacy.language import Language

from spacy_crup.annotations import set_confidences

INNER = {"metformin": "DRUG", "850 mg": "DOSE"}
OUTER = {"metformin 850 mg": "PRESCRIPTION"}
TEXT = "Take metformin 850 mg now"
DRUG, DOSE, PRESCRIPTION = (5, 14, "DRUG"), (15, 21, "DOSE"), (5, 21, "PRESCRIPTION")


@Language.factory("nesting_phrases")
def make_nesting_phrases(nlp, name, phrases: list):
    def annotate(doc):
        spans = [
            doc.char_span(*match.span(), label)
            for phrase, label in phrases
            for match in re.finditer(phrase, doc.text)
        ]
        for span in spans:
            if not any(token.ent_type for token in span):
                doc.set_ents([span], default="unmodified")
        set_confidences(doc, [(span, 0.75) for span in spans])
        return doc

    return annotate


def nesting(phrases, stock=None):
    """From `{phrase: label}`. In `doc.ents`, those of `stock` win, and then the earlier ones."""
    nlp = spacy.blank("xx")
    if stock:
        patterns = [{"pattern": phrase, "label": label} for phrase, label in stock.items()]
        nlp.add_pipe("entity_ruler").add_patterns(patterns)
    nlp.add_pipe("nesting_phrases", config={"phrases": list(map(list, phrases.items()))})
    return nlp
