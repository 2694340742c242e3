"""Supervised learning: one task, all types."""

from collections.abc import Sequence

from benchmarks import metrics
from benchmarks.experiment import Experiment, Result
from benchmarks.methods import describe_method, make_method, teach
from spacy_crup.scoring import score_entities


def run_supervised(experiment: Experiment, labels: Sequence[str], method: str = "ours") -> Result:
    described = describe_method(method, "supervised", experiment)
    training, scored = experiment.training_docs()[: experiment.limit], experiment.scored_docs()
    learner = make_method(method, experiment)
    task = teach(learner, training, labels)
    figures = metrics.figures_of(score_entities(scored, learner.predict(scored), labels))
    result = experiment.record("supervised", method, scored, labels) | described
    return result | {"summary": task | figures}
