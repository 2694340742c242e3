"""A user's job: a model that exists gains a label from N mentions, and must keep the rest."""

from collections.abc import Sequence

from spacy.tokens import Doc

import spacy_crup
from benchmarks import metrics
from benchmarks.base_output import BaseOutput
from benchmarks.dataset import count_mentions, masked, shuffled
from benchmarks.experiment import Experiment, Result
from benchmarks.methods import describe_method, make_adder, teach
from benchmarks.ours import describe_pipeline
from benchmarks.recipe import without_folder
from benchmarks.tasks import first_mentions
from spacy_crup.annotations import Entity, entities_of
from spacy_crup.errors import CrupError
from spacy_crup.scoring import score_agreement, score_entities
from spacy_crup.workflow.evaluate import entity_labels

_FIGURES = ("mentions", "f1", "precision", "recall", "agreement", "old_f1", "sentences", "seconds")


def run_add_label(
    experiment: Experiment,
    base: str,
    labels: Sequence[str],
    method: str = "ours",
    mentions: Sequence[int | None] = (10, 50, None),
    samples: int = 3,
    old_gold: Sequence[Doc] = (),
) -> Result:
    """None in `mentions` stands for all of them, which is one sample, and the only capped one."""
    described = describe_method(method, "add-label", experiment)
    training, scored = experiment.training_docs(), experiment.scored_docs()
    draws = [shuffled(training, sample) for sample in range(samples)]
    tasks = [
        (count, docs[: experiment.limit] if count is None else first_mentions(docs, labels, count))
        for count in dict.fromkeys(mentions)
        for docs in (draws[:1] if count is None else draws)
    ]
    nlp = spacy_crup.load(base)
    if not (old_labels := entity_labels(nlp) - set(labels)):
        raise CrupError(f"{base} has no other entity labels, so there is nothing to add to.")
    if method != "ours" and "ner" not in nlp.pipe_names:
        raise CrupError("spaCy's recipes need a base with its own 'ner' component.")
    gold_labels = old_labels & count_mentions(old_gold).keys()
    if old_gold and not gold_labels:
        raise CrupError(f"The old gold data has none of the labels of {base}.")
    output, old_output = BaseOutput(nlp, scored), BaseOutput(nlp, old_gold)
    new_spans = list(map(entities_of, masked(scored, labels)))

    def old_f1(predicted: Sequence[Sequence[Entity]]) -> float | None:
        return score_entities(old_gold, predicted, gold_labels).micro.f1 if old_gold else None

    runs = []
    for count, docs in tasks:
        nlp = spacy_crup.load(base)
        row = {"wanted": count, **teach(make_adder(method, experiment.recipe, nlp), docs, labels)}
        predicted = output.predict(nlp)
        agreement = score_agreement(output.before, predicted, old_labels, away_from=new_spans)
        row |= metrics.figures_of(score_entities(scored, predicted, labels))
        row |= {"agreement": agreement.micro.f1, "old_f1": old_f1(old_output.predict(nlp))}
        runs.append(row)
        experiment.log(f"{metrics.progress_line(row)}, agreement {100 * agreement.micro.f1:.1f}")
    return experiment.record("add-label", method, scored, labels) | {
        **described,
        **describe_pipeline(nlp),
        "base": without_folder(base),
        "old_f1_before": old_f1(old_output.before),
        "by_mentions": metrics.summarize_by(runs, ["wanted"], _FIGURES),
        "runs": runs,
    }
