"""The papers' views of the inside: distances among prototypes, and real against synthetic words."""

from collections.abc import Sequence

import torch
from spacy.tokens import Doc
from spacy.training import Example
from torch import Tensor

from benchmarks.experiment import Experiment, Result
from benchmarks.methods import teach
from benchmarks.ours import Ours
from benchmarks.tasks import draw_shots, random_slices
from spacy_crup.errors import CrupError
from spacy_crup.nn.tags import OUTSIDE, begin_tag
from spacy_crup.papers.crup.head import PrototypeHead
from spacy_crup.papers.fscil.component import FscilRecognizer
from spacy_crup.pipeline.gold import end_to_end, read_gold

_REAL_SENTENCES = 300
_MOST_POINTS = 150


def run_prototypes(experiment: Experiment, labels: Sequence[str]) -> Result:
    """Distances among the normalized prototypes of O and each type's B, after each slice."""
    method = _method(experiment, "crup_ner")
    slices = random_slices(experiment.training_docs(), labels)
    steps: list[Result] = []
    classes: list[str] = []
    distances = torch.zeros(0, 0)
    for step, label in enumerate(labels, 1):
        teach(method, slices[label][: experiment.limit], [label])
        if (component := method.component) and isinstance(component.head, PrototypeHead):
            classes = ["O", *component.labels]
            tags = [OUTSIDE, *map(begin_tag, range(len(component.labels)))]
            unit = torch.nn.functional.normalize(component.head.prototypes.vectors[tags])
            distances, pairs = torch.cdist(unit, unit), torch.pdist(unit)
            figures = {"mean": pairs.mean().item(), "variance": pairs.var(correction=0).item()}
            steps.append({"step": step, **figures})
    if not steps:
        raise CrupError("No slice holds a mention of its type. Raise --limit.")
    return experiment.record("prototypes", "ours", (), labels) | {
        "steps": steps,
        "classes": classes,
        "distances": distances.tolist(),
    }


def run_synthetic(experiment: Experiment, labels: Sequence[str], shots: int = 10) -> Result:
    """What is replayed of the first type while the second is learned, beside real words."""
    if len(labels) < 2:
        raise CrupError("Replay needs two types: the base's, and a new one.")
    old, new = labels[:2]
    method = _method(experiment, "fscil_crf_ner")
    real = experiment.scored_docs()[:_REAL_SENTENCES]
    groups: dict[str, Tensor] = {}

    training = experiment.dataset.training(beside_dev=True)
    teach(method, training[: experiment.limit], [old])
    method.on_replay = lambda component: groups.update(_features(component, real, old))
    task = teach(method, draw_shots(experiment.dataset.scored("dev"), [new], shots), [new])
    if not groups:
        raise CrupError("Nothing was replayed. replay_weight must be above 0.")
    result = experiment.record("synthetic", "ours", real, [old, new])
    return result | {"summary": task, "points": _project(groups)}


def _method(experiment: Experiment, component: str) -> Ours:
    if experiment.recipe.component != component:
        raise CrupError(f"This view is of {component}. Give --component {component}.")
    return Ours.blank(experiment.recipe, experiment.lang)


@torch.no_grad()
def _features(component: FscilRecognizer, docs: Sequence[Doc], label: str) -> dict[str, Tensor]:
    """Words as the teacher's head receives them."""
    encoder = component.model.encoder
    upper = component.task.teacher.upper if component.task.teacher else None
    golds = [gold for doc in docs if (gold := read_gold(Example(doc, doc))).words]
    real = encoder.forward_trained(
        encoder.forward_frozen([gold.words for gold in golds]), upper
    ).cpu()
    types = [""] * len(real)
    for start, end, kind in end_to_end(golds, [gold.entities for gold in golds]):
        types[start:end] = [kind] * (end - start)
    synthetic = encoder.forward_trained(
        [sample.text for sample in component.task.synthetic], upper
    ).cpu()
    outside = torch.cat([sample.tags for sample in component.task.synthetic]).cpu() == OUTSIDE
    groups = {
        "real O": real[torch.tensor([not one for one in types])],
        f"real {label}": real[torch.tensor([one == label for one in types])],
        "synthetic O": synthetic[outside],
        f"synthetic {label}": synthetic[~outside],
    }
    return {name: words[:_MOST_POINTS] for name, words in groups.items()}


def _project(groups: dict[str, Tensor]) -> dict[str, list[list[float]]]:
    """Onto the first two principal components of all the words together."""
    words = torch.cat(list(groups.values()))
    centred = words - words.mean(dim=0)
    points = centred @ torch.linalg.svd(centred, full_matrices=False).Vh[:2].T
    parts = points.split([len(group) for group in groups.values()])
    return {
        name: part.double().round(decimals=2).tolist()
        for name, part in zip(groups, parts, strict=True)
    }
