import pytest
from spacy.util import fix_random_seed


@pytest.fixture(autouse=True)
def seeded():
    fix_random_seed(0)
