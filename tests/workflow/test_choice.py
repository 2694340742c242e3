"""Which component learns: every route of the one function that chooses."""

import pytest

from spacy_crup import CrupError
from spacy_crup.workflow.learn.choice import Present, TaskFacts, choose_component

LINEAR = Present("linear_ner", "linear_ner", ["DRUG"])
CRUP = Present("people", "crup_ner", ["PER"])
ADDED = Present("fscil_crf_ner", "fscil_crf_ner", [], "new")
IMPORTED = Present("fscil_crf_ner", "fscil_crf_ner", ["PER"], "imported")
SOLVED = Present("fscil_crf_ner", "fscil_crf_ner", ["DRUG"], "solved")

FEW, MANY = TaskFacts(["DOSE"], 17), TaskFacts(["DOSE"], 18)
NEW_LINEAR = ("linear_ner", None)

ROUTES = {
    "a stock pipeline": ([], MANY, None, NEW_LINEAR),
    "an earlier result": ([LINEAR], MANY, None, ("linear_ner", "linear_ner")),
    "a named factory": ([LINEAR], FEW, "crup_ner", ("crup_ner", None)),
    "a named component": ([CRUP, LINEAR], FEW, "people", ("crup_ner", "people")),
    "the factory of a component": ([CRUP], FEW, "crup_ner", ("crup_ner", "people")),
    "one that was just added": ([ADDED, LINEAR], FEW, None, ADDED[:2]),
    "a paper's, with data enough": ([CRUP], MANY, None, ("crup_ner", "people")),
    "a paper's, with a stream": ([CRUP], TaskFacts(["DOSE"], None), None, ("crup_ner", "people")),
    "a paper's, few-shot": ([CRUP], FEW, None, NEW_LINEAR),
    "few-shot for each label": ([CRUP], TaskFacts(["A", "B"], 30), None, NEW_LINEAR),
    "a paper's own label": ([CRUP], TaskFacts(["PER"], 99), None, ("crup_ner", "people")),
    "a stock label": ([CRUP], TaskFacts(["ORG"], 99), None, NEW_LINEAR),
    "a child label": ([CRUP], TaskFacts(["CEO"], 99, "PER"), None, NEW_LINEAR),
    "a paper's that is not last": ([CRUP, LINEAR], MANY, None, ("linear_ner", "linear_ner")),
    "an earlier linear_ner": ([LINEAR, CRUP], FEW, None, ("linear_ner", "linear_ner")),
    "a label out of its reach": ([LINEAR, CRUP], TaskFacts(["PER"], 1), None, NEW_LINEAR),
    "an imported classifier": ([IMPORTED], MANY, None, NEW_LINEAR),
    "a solved one converts": ([SOLVED], MANY, None, ("linear_ner", "fscil_crf_ner")),
    "or is asked to": ([SOLVED], FEW, "linear_ner", ("linear_ner", "fscil_crf_ner")),
    "or is asked not to": ([SOLVED], FEW, "fscil_crf_ner", SOLVED[:2]),
}


def choose(present, task, wanted):
    known = ["ORG", *(label for one in present for label in one.labels)]
    return choose_component(present, task, known=known, wanted=wanted)


@pytest.mark.parametrize(("present", "task", "wanted", "expected"), ROUTES.values(), ids=ROUTES)
def test_each_route(present, task, wanted, expected):
    assert choose(present, task, wanted) == expected


@pytest.mark.parametrize(
    ("task", "wanted", "message"),
    [(FEW, "ner", "no component 'ner'"), (FEW._replace(parent="PER"), "crup_ner", "--from")],
)
def test_a_choice_that_cannot_work_is_refused(task, wanted, message):
    with pytest.raises(CrupError, match=message):
        choose([CRUP], task, wanted)
