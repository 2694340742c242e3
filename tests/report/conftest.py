import pytest
import spacy


@pytest.fixture(scope="session")
def ruler():
    """Make a pipeline from `{phrase: label}`."""

    def make(phrases):
        nlp = spacy.blank("xx")
        patterns = [{"pattern": phrase, "label": label} for phrase, label in phrases.items()]
        nlp.add_pipe("entity_ruler").add_patterns(patterns)
        return nlp

    return make
