"""Watch a label of `linear_ner` without any text that mentions it.

Each label keeps the sum of its marked words. Scores are linear, so any label's score at their mean
is its mean score over those words, although they are gone. The limits are in logits.
"""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from spacy.language import Language
from torch import Tensor

from spacy_crup.corpus.rules import Rule
from spacy_crup.linear.component import LinearRecognizer
from spacy_crup.pipeline.learner import learners
from spacy_crup.pipeline.rules import RULES, active_rules
from spacy_crup.report.harm import ENOUGH_ENTITIES
from spacy_crup.report.measurements import Watch
from spacy_crup.workflow.compare.intended import IntendedChanges
from spacy_crup.workflow.history import steps

#: Two labels that lie closer than the first take each other's words. Beyond the second, none did.
_MINGLED, _APART = 2.7, 5.5
#: How far further examples may lower the score of the earlier ones: this, or for few mentions,
#: which were fitted too well, the second divided by their number.
_MOST_FALL, _MOST_SUMMED_FALL = 0.11, 5.75
#: How far below the earlier mentions even the hardest corrections score.
_FOREIGN = 3.4


class Profile(NamedTuple):
    """One of a label's linear scores. A merged label has several."""

    label: str
    #: The component and its features. Only profiles with the same can be compared.
    source: tuple[str, bytes]
    threshold: float | None
    #: The mean of the B and I weights, and the sum of the marked words: (columns,).
    weights: Tensor
    marked: Tensor
    mentions: float

    def score(self, marked: Tensor) -> float:
        """The mean over some summed words, which their constant column counts."""
        return float(self.weights @ marked / marked[0])


class Memory(NamedTuple):
    """What a pipeline keeps of its labels."""

    #: What else decides its entities. If either changes, the profiles say nothing.
    components: list[str]
    rules: list[Rule]
    profiles: dict[tuple[str, int], Profile]
    #: The labels that only rules give.
    ruled: set[str]
    #: The labels of the papers' components, which have no profile.
    trained: set[str]
    #: Those of them that came with a Hugging Face classifier, and so are stock labels.
    imported: set[str]


def memory_of(nlp: Language) -> Memory:
    rules, names = active_rules(nlp), [name for name in nlp.pipe_names if name != RULES]
    others = {label for name in names for label in getattr(nlp.get_pipe(name), "labels", ())}
    ruled = {rule.label for rule in rules if not rule.forbid} - others
    papers = (one for one in learners(nlp) if not isinstance(one, LinearRecognizer))
    trained = {label for component in papers for label in component.labels}
    imported = {label for one in steps(nlp) if one["action"] == "import" for label in one["added"]}
    return Memory(names, rules, dict(_profiles(nlp)), ruled, trained, imported)


def watch(
    before: Memory, after: Memory, intended: IntendedChanges, nested: Collection[tuple[str, str]]
) -> dict[str, Watch]:
    """The labels of `before` about which the two memories say anything.

    A pair of labels that is `nested` shares words without competing for them.
    """
    if before.rules != after.rules:
        return {}
    found = [(label, Watch("held")) for label in before.ruled]
    taught = [one for one in after.profiles.values() if one.label in intended.taught]
    elsewhere = sorted(intended.taught & after.trained)
    for key, old in before.profiles.items() if before.components == after.components else ():
        if old.label in intended.forgotten:
            found.append((old.label, Watch("held")))
        elif (own := after.profiles.get(key)) and own[:3] == old[:3]:
            rivals = [one for one in taught if (old.label, one.label) not in nested]
            found += ((old.label, one) for one in _findings(old, own, rivals))
            found += ((old.label, Watch("unclear", label)) for label in elsewhere)
    # The gravest finding comes last, and stays.
    gravity = ("held", "unclear", "harmed").index
    return dict(sorted(found, key=lambda pair: gravity(pair[1].status)))


def _findings(old: Profile, own: Profile, taught: Collection[Profile]) -> Iterator[Watch]:
    yield Watch("held")
    typical = old.score(old.marked)
    if typical - own.score(old.marked) > max(_MOST_FALL, _MOST_SUMMED_FALL / old.mentions):
        yield Watch("harmed")
    is_many = own.mentions - old.mentions >= ENOUGH_ENTITIES
    if is_many and typical - old.score(own.marked - old.marked) > _FOREIGN:
        yield Watch("harmed")
    for rival in (one for one in taught if one.label != own.label):
        if rival.source != own.source:
            yield Watch("unclear", rival.label)
        elif (distance := _lead(own, rival) + _lead(rival, own)) < _APART:
            yield Watch("harmed" if distance < _MINGLED else "unclear", rival.label)


def _lead(own: Profile, rival: Profile) -> float:
    """By how much a label outscores a rival on its own words."""
    return own.score(own.marked) - rival.score(own.marked)


def _profiles(nlp: Language) -> Iterator[tuple[tuple[str, int], Profile]]:
    """Corrected stock labels and children have none, since they rest on other entities."""
    for component in learners(nlp):
        is_active = component.name not in nlp.disabled and component.is_trained
        if not is_active or not isinstance(component, LinearRecognizer):
            continue
        table, posterior = component.table, component.head.posterior
        source = (component.name, component.model.encoder.fingerprint)
        for index in set(table.own_indices(table.labels)) - table.parents.keys():
            label, marked = table.names[index], posterior.marked_sums[index].cpu().clone()
            if marked[0] and (mentions := float(posterior.mention_counts[index])):
                weights = posterior.weights[index].mean(dim=0).cpu()
                profile = Profile(
                    label, source, table.thresholds.get(label), weights, marked, mentions
                )
                yield (component.name, index), profile
