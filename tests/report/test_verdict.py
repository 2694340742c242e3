"""Pipelines that are damaged on purpose, and what the verdict and the gate make of them."""

import json

import pytest
import spacy
import torch

import spacy_crup
from spacy_crup.workflow.history import record_step
from tests.support.tiny import toy_docs
from tests.support.training import TOKEN, marked, teach, toy_texts

PEOPLE = [f"Person{number}" for number in range(40)]
PLACES = [f"Place{number}" for number in range(40)]
PILLS = [f"Pill{number}" for number in range(60)]
FILLER = "and nothing else happened on that day or the next"
READ_ORDINARY = "spacy_crup.workflow.compare.ordinary.read_ordinary"
ORDINARY = [f"{who} went to {where} {FILLER}" for who, where in zip(PEOPLE, PLACES, strict=True)]
OWN = [f"{PEOPLE[index]} took {pill} {FILLER}" for index, pill in enumerate(PILLS[:30])]
GOLD = [f"he took {pill} {FILLER}" for pill in PILLS] + [FILLER] * 60


def labelled(label, words):
    return dict.fromkeys(words, label)


#: The old pipeline takes ten of the pills for people.
OLD = labelled("PERSON", PEOPLE + PILLS[:10]) | labelled("GPE", PLACES)
GOOD = OLD | labelled("DRUG", PILLS)


def without(phrases, words):
    return {phrase: label for phrase, label in phrases.items() if phrase not in words}


@pytest.fixture
def ordinary(monkeypatch):
    monkeypatch.setattr(READ_ORDINARY, lambda lang, part: {"report": ORDINARY}[part])


@pytest.fixture(scope="module")
def old(ruler):
    return ruler(OLD)


@pytest.fixture(scope="module")
def gold(ruler):
    return list(ruler(labelled("DRUG", PILLS)).pipe(GOLD))


def raw(nlp, texts):
    return list(map(nlp.make_doc, texts))


def row_of(sample, label, measure="agreement"):
    (row,) = (row for row in sample.retention if (row.label, row.measure) == (label, measure))
    return row


@pytest.mark.parametrize(
    ("new", "status", "reason", "gate"),
    [
        (GOOD, "safe", "DRUG scores F1 100, likely between 95 and 100. It finds 60 of 60", 0),
        (GOOD | labelled("DRUG", PLACES[:15]), "damaged", "DRUG took 15 of 40 GPE entities", 1),
        (without(GOOD, PEOPLE[:9]), "damaged", "It lost 9 of 40 PERSON entities", 1),
        (GOOD | labelled("GPE", PEOPLE[:9]), "damaged", "It lost 9 of 40 PERSON entities", 1),
        (GOOD | {"went": "GPE"}, "damaged", "GPE has 40 entities in ordinary text that it", 1),
        (without(GOOD, PEOPLE[:3] + PLACES[:3]), "draft", "It lost 3 of 40", 1),
        (GOOD | labelled("DRUG", ["went", "to"]), "draft", "right in its 80 predictions", 0),
        (without(GOOD, PEOPLE[:3]), "draft", "It lost 3 of 40 PERSON entities", 1),
        (without(GOOD, PILLS[30:]), "draft", "It finds too little: 30 of 60 mentions", 0),
        (GOOD | {"he took": "DRUG"}, "draft", "It finds too much: 60 of 60 mentions", 0),
    ],
    ids=[
        "good",
        "takes",
        "forgets",
        "swaps",
        "invents",
        "thin",
        "floods",
        "slight",
        "shy",
        "eager",
    ],
)
def test_each_kind_of_damage_has_its_verdict(ordinary, ruler, old, gold, new, status, reason, gate):
    result = spacy_crup.compare(old, ruler(new), gold)
    assert result.verdict.status == status
    assert reason in result.verdict.reason
    assert (result.largest_loss > 1) == gate


def test_the_gate_fails_on_takes_that_the_released_figures_leave_out(ruler, cli, tmp_path):
    """With the package's own English text, which no option has to name."""
    countries = ["Brazil", "Canada", "China", "France", "Germany", "India", "Japan", "Mexico"]
    for name, label in (("old", "GPE"), ("new", "TECH")):
        nlp = spacy.blank("en")
        patterns = [{"pattern": country, "label": label} for country in countries]
        nlp.add_pipe("entity_ruler").add_patterns([*patterns, {"pattern": "Ann", "label": "PER"}])
        nlp.to_disk(tmp_path / name)
    (tmp_path / "raw.txt").write_text("Ann left.")
    arguments = (tmp_path / name for name in ("old", "new", "raw.txt"))
    status, out, error = cli("compare", *arguments, "--json", "--max-drop", 50)
    report = json.loads(out)
    assert (status, report["largest_loss"]) == (1, 100)
    assert "GPE lost 100 in ordinary text" in error
    assert report["verdict"]["status"] == "damaged"
    assert report["ordinary_text"]["strays"]["TECH"] >= 5


def test_a_label_that_is_too_rare_to_measure_is_neither_harmed_nor_cleared(ordinary, ruler):
    laws = labelled("LAW", ["Act1", "Act2", "Act3"])
    old, new = ruler(OLD | laws), ruler(without(OLD | laws, ["Act1"]))
    result = spacy_crup.compare(old, new, raw(old, [*laws, *ORDINARY]))
    assert (result.verdict.status, result.largest_loss, result.unwatched) == ("draft", 20, ["LAW"])
    assert result.verdict.reason == "Too little text was there to watch LAW."
    assert spacy_crup.compare(old, old, raw(old, [*laws] * 2)).verdict.status == "safe"
    protected = spacy_crup.compare(old, new, raw(old, laws), protect=["GPE", "PERSON"])
    assert (protected.verdict.reason, protected.largest_loss) == ("All 2 protected labels held.", 0)


def test_takes_like_those_in_the_gold_are_listed_but_are_no_damage(ordinary, ruler, gold):
    old, new = ruler(OLD), ruler(GOOD)
    result = spacy_crup.compare(old, new, gold + raw(new, OWN))
    person = row_of(result, "PERSON")
    assert (person.lost, person.taken_by, person.explained) == (10, {"DRUG": 10}, 10)
    assert result.verdict.status == "safe"
    assert result.changed_words[0] == ("Pill0", "PERSON", "DRUG", None, 1)
    grasping = ruler(GOOD | labelled("DRUG", PLACES[:15]))
    verdict = spacy_crup.compare(old, grasping, gold + raw(new, OWN)).verdict
    assert verdict.status == "damaged"
    assert verdict.reason.startswith("DRUG took 15 of 40 GPE entities in ordinary text")
    # Nothing says that this DRUG was ever right about anything.
    assert spacy_crup.compare(old, new, raw(new, OWN)).verdict.status == "damaged"


def test_takes_that_gold_contradicts_are_never_in_doubt(ordinary, ruler, old):
    gold = list(ruler(labelled("DRUG", PILLS[10:])).pipe(GOLD))
    assert spacy_crup.compare(old, ruler(GOOD), gold).verdict.status == "damaged"


def test_gold_for_the_old_label_alone_shows_a_take_as_a_fall_in_f1(ruler, old):
    gold = list(ruler(labelled("GPE", PLACES)).pipe(ORDINARY))
    new = ruler(OLD | labelled("CITY", PLACES[:20]))
    result = spacy_crup.compare(old, new, gold)
    assert result.verdict.reason.startswith("GPE fell from F1 100.0 to 66.7 in your text")
    assert row_of(result, "GPE", "f1").taken_by == {"CITY": 20}
    assert spacy_crup.compare(old, new, gold, parents={"CITY": "GPE"}).largest_loss == 0


def test_a_parent_explains_its_own_exact_spans_only(ordinary, ruler, old):
    cities = labelled("CITY", [*PLACES[:20], "to Place20", PEOPLE[0]])
    result = spacy_crup.compare(old, ruler(OLD | cities), raw(old, OWN), parents={"CITY": "GPE"})
    places = row_of(result.ordinary, "GPE")
    assert (places.explained, places.lost, places.before.support) == (20, 1, 20)
    assert row_of(result.ordinary, "PERSON").lost == 1
    assert result.ordinary.strays == {"CITY": 2}
    with pytest.raises(spacy_crup.CrupError, match="a kind of LOC"):
        spacy_crup.compare(old, ruler(OLD | cities), raw(old, OWN), parents={"CITY": "LOC"})


def test_a_carve_out_is_recognized(ordinary, ruler, old):
    cities = labelled("CITY", PLACES[:20])
    gold = list(ruler(cities).pipe(ORDINARY[:5]))
    result = spacy_crup.compare(old, ruler(OLD | cities), gold)
    assert result.verdict.next_command == "spacy-crup learn OLD DATA --from GPE -o OUTPUT"
    assert result.verdict.advice.startswith("If CITY is a kind of GPE, say so. OLD is the earlier")


def test_a_parent_is_not_advised_where_the_old_label_held(ordinary, ruler, gold):
    old = ruler(OLD | labelled("PERSON", PILLS))
    result = spacy_crup.compare(old, ruler(GOOD), gold)
    assert result.new_labels["DRUG"].carved_from == "PERSON"
    assert result.verdict.next_command == "spacy package NEW ."


def test_parents_are_found_in_the_history_and_followed_through_renames(ordinary, ruler, old):
    new = ruler(OLD | labelled("PLACE", PLACES) | labelled("TOWN", PLACES[:20]))
    record_step(new, "learn", "ner", mentions={"CITY": 9}, parents={"CITY": "GPE"})
    record_step(new, "rename", "ner", labels=["CITY"], into="TOWN")
    result = spacy_crup.compare(old, new, raw(new, OWN))
    assert row_of(result.ordinary, "GPE").taken_by == {"PLACE": 20}
    record_step(new, "rename", "ner", labels=["GPE"], into="PLACE")
    assert spacy_crup.compare(old, new, raw(new, OWN)).largest_loss == 0


def test_what_could_not_have_gone_wrong_is_not_safe_and_not_measured(ruler, old):
    new = ruler(GOOD)
    picked = list(ruler(labelled("DRUG", PILLS)).pipe(GOLD[:60]))
    result = spacy_crup.compare(old, new, picked + raw(new, ORDINARY))
    assert (result.verdict.status, result.new_labels["DRUG"].caveats) == ("draft", ("picked",))
    page = result.to_html()
    assert page.count("<td>not measured</td>") == 2
    assert "Ordinary text was not measured" in page
    empty = spacy_crup.compare(old, old, raw(old, [FILLER]))
    assert (empty.verdict.status, empty.largest_loss) == ("draft", None)


def test_strays_make_a_draft_of_a_label_with_little_gold(ordinary, ruler, old, gold):
    result = spacy_crup.compare(old, ruler(GOOD | {"went to": "DRUG"}), gold[:10])
    assert result.verdict.status == "draft"
    assert result.verdict.reason.endswith('40 predictions in ordinary text, such as "went to".')


def test_good_gold_excuses_only_the_strays_that_cost_nothing(ordinary, ruler, old, gold):
    def status(*strays):
        return spacy_crup.compare(old, ruler(GOOD | labelled("DRUG", strays)), gold).verdict.status

    assert (status("went to"), status(*PLACES[:3])) == ("safe", "draft")


def test_compare_knows_the_training_data_by_its_counts(ordinary, ruler, old, gold):
    new = ruler(GOOD)
    record_step(new, "learn", "ner", mentions={"DRUG": 60}, texts=len(gold))
    assert spacy_crup.compare(old, new, gold).verdict.reason.startswith("DRUG has no score yet")
    assert spacy_crup.compare(old, new, gold[1:]).verdict.status == "safe"


def add_noise(nlp):
    with torch.random.fork_rng(), torch.no_grad():
        torch.manual_seed(0)
        for weights in nlp.pipeline[0][1].head.parameters():
            weights += 3 * torch.randn_like(weights)


def teach_nonsense(nlp):
    teach(nlp, [marked(nlp.vocab, text.replace("Oslo", "Oslo/DRUG")) for text in toy_texts(99)])


@pytest.mark.parametrize(
    "damage", [add_noise, teach_nonsense, lambda nlp: spacy_crup.remove_labels(nlp, ["LOC"])]
)
def test_a_trained_model_that_is_damaged_fails_the_gate(trained_folders, damage, cli, tmp_path):
    folder = trained_folders["fscil_crf_ner"]
    nlp = spacy.load(folder)
    damage(nlp)
    nlp.to_disk(tmp_path / "new")
    (text := tmp_path / "raw.txt").write_text("\n".join(toy_texts(99)))
    status, out, _ = cli("compare", folder, tmp_path / "new", text, "--max-drop", 1)
    assert (status, out.split()[0]) == (1, "Damaged.")


def test_learn_says_whether_a_correction_took(trained_folders):
    nlp = spacy.load(trained_folders["fscil_crf_ner"])
    docs = [marked(nlp.vocab, "we gave Alice the shop/LOC .")]
    idle = {**TOKEN, "learn_rate": 1e-9}
    failed = teach(nlp, docs, schedule=idle, measure=True).comparison
    assert failed.verdict.reason.startswith(
        'It still gets 1 of 1 example wrong, on words such as "sh'
    )
    assert failed.new_labels["LOC"].scores is None
    fit = teach(nlp, docs, component="linear_ner", measure=True).comparison.examples
    assert (fit.texts, fit.right_before, fit.right_after) == (1, 0, 1)


def test_learn_counts_what_a_known_label_loses_away_from_its_examples(trained_folders, monkeypatch):
    monkeypatch.setattr(READ_ORDINARY, lambda lang, part: toy_texts(60))
    nlp = spacy.load(trained_folders["fscil_crf_ner"])
    nowhere = toy_docs(nlp.vocab, 60, [], seed=1)
    result = teach(nlp, nowhere, labels=["LOC"], measure=True).comparison
    assert result.examples.right_after > result.examples.right_before
    assert "LOC" not in {row.label for row in result.retention}
    assert row_of(result.ordinary, "LOC").lost >= 10
    assert result.verdict.status == "damaged"


def test_a_dev_set_that_was_learned_from_gives_no_score(trained_folders):
    nlp = spacy.load(trained_folders["fscil_crf_ner"])
    docs = toy_docs(nlp.vocab, 20, ["DRUG"])
    result = teach(nlp, docs, dev=docs, schedule=TOKEN, measure=True).comparison
    assert "seen" in result.new_labels["DRUG"].caveats
    assert "DRUG was not measured" in result.warnings[0]
