"""The accurate and the multilingual prior, on their pretrained encoders."""

from pathlib import Path

import pytest
import spacy

import spacy_crup
from spacy_crup.encoding.settings import ACCURATE_ENCODER
from tests.support.tiny import entities
from tests.support.training import marked

ASSETS = Path(__file__).parents[1] / "assets"

RUSSIAN_EXAMPLES = [
    "У моей бабушки уже десять лет диабет/DISEASE .",
    "Врачи нашли у него пневмонию/DISEASE .",
    "Ребёнок заболел корью/DISEASE в детском саду .",
    "От малярии/DISEASE до сих пор умирает много людей .",
    "Она лечит астму/DISEASE с самого детства .",
    "В городе началась вспышка холеры/DISEASE .",
    "После отпуска у Ивана обнаружили гепатит/DISEASE .",
    "Туберкулёз/DISEASE передаётся по воздуху .",
]
RUSSIAN_ORDINARY = [
    "Поезд прибывает в Казань в семь утра.",
    "У моей сестры уже десять лет своя машина.",
    "В городе началась ярмарка ремёсел.",
    "Министр встретился с делегацией из Франции.",
    "Мы купили хлеб и молоко на рынке.",
    "Полиция нашла у него чужой паспорт.",
    "Цены на нефть снова выросли.",
    "Ольга читает книгу о путешествиях.",
    "После отпуска у Ивана было много работы.",
    "Завтра обещают сильный снегопад.",
]


@pytest.mark.usefixtures("real_encoder")
def test_a_language_without_ordinary_text_does_not_flood():
    nlp = spacy.blank("ru")
    docs = [marked(nlp.vocab, text) for text in RUSSIAN_EXAMPLES]
    assert spacy_crup.learn(nlp, docs, measure=False).from_prior == ["DISEASE"]
    assert entities(nlp("Мой дядя страдает артритом.")) == [("артритом", "DISEASE")]
    assert sum(bool(doc.ents) for doc in nlp.pipe(RUSSIAN_ORDINARY)) <= 1


@pytest.mark.usefixtures("real_encoder", "brief_ordinary_text")
def test_the_accurate_encoder_learns_keeps_its_name_and_is_optimized():
    nlp, test = spacy.blank("en"), ASSETS / "typed" / "disease_test.jsonl"
    examples = ASSETS / "typed" / "disease.jsonl"
    report = spacy_crup.learn(nlp, examples, encoder="accurate", measure=False)
    assert (report.encoder, report.from_prior) == (ACCURATE_ENCODER, ["DISEASE"])
    assert (before := spacy_crup.evaluate(nlp, test).micro.f1) > 0.8
    spacy_crup.optimize(nlp)
    assert spacy_crup.evaluate(nlp, test).micro.f1 == pytest.approx(before, abs=0.05)
    doc = marked(nlp.vocab, "He takes aspirin/DRUG daily .")
    assert spacy_crup.learn(nlp, [doc], encoder="accurate", measure=False).from_prior == ["DRUG"]
