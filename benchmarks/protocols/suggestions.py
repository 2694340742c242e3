"""Whether annotating the texts that `suggest` picks teaches more than annotating random ones."""

from collections.abc import Sequence

from spacy.tokens import Doc

import spacy_crup
from benchmarks import metrics
from benchmarks.dataset import shuffled
from benchmarks.experiment import Experiment, Result
from benchmarks.methods import teach
from benchmarks.ours import Ours
from benchmarks.tasks import first_mentions
from spacy_crup.errors import CrupError
from spacy_crup.scoring import score_entities

_FIGURES = ("f1", "precision", "recall", "mentions", "words")


def run_suggest(
    experiment: Experiment,
    labels: Sequence[str],
    start: int = 10,
    budgets: Sequence[int] = (50,),
    samples: int = 3,
) -> Result:
    """Both choices add as many texts to the same start, and a new model learns from them all."""
    training, scored = experiment.training_docs(), experiment.scored_docs()

    def trial(docs: Sequence[Doc]) -> tuple[Ours, Result]:
        method = Ours.blank(experiment.recipe, experiment.lang)
        row = teach(method, docs, labels) | {"words": sum(map(len, docs))}
        scores = score_entities(scored, method.predict(scored), labels)
        return method, row | metrics.figures_of(scores)

    runs = []
    for sample in range(samples):
        docs = shuffled(training, sample)[: experiment.limit]
        first = first_mentions(docs, labels, start)
        pool = {doc.text: doc for doc in docs[len(first) :]}
        if max(budgets) > len(pool):
            raise CrupError(f"Cannot choose {max(budgets)} texts: only {len(pool)} are left.")
        chooser, row = trial(first)
        runs.append({"choice": "start", "budget": 0, **row})
        for budget in dict.fromkeys(budgets):
            records = spacy_crup.suggest(chooser.nlp, pool, count=budget, labels=labels)
            choices = {
                "random": list(pool.values())[:budget],
                "suggested": [pool[record["text"]] for record in records],
            }
            for choice, added in choices.items():
                runs.append({"choice": choice, "budget": budget, **trial([*first, *added])[1]})
                experiment.log(f"{budget} {choice} texts: F1 {100 * runs[-1]['f1']:.1f}")

    by_choice = metrics.summarize_by(runs, ["choice", "budget"], _FIGURES)
    result = experiment.record("suggest", "ours", scored, labels)
    return result | {"samples": samples, "by_choice": by_choice, "runs": runs}
