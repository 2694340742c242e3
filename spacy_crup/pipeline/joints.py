"""Where a label's mentions may begin and end within a token, and whether they may cross a cell."""

from collections.abc import Collection, Iterable, Sequence
from enum import StrEnum

import torch
from torch import Tensor

from spacy_crup.pipeline.label_table import LabelTable
from spacy_crup.words import Joint

# The score of what a label never does. It is finite because such scores are added up.
_NEVER = -30.0


class Habit(StrEnum):
    """What sets a label apart from a name in prose."""

    #: One of its examples begins or ends between a letter and a digit, as 8 does in SPM8.
    CUTS_CODES = "cuts_codes"
    #: One of its examples goes on over a cell's or a list line's end, as an address may.
    CROSSES_CELLS = "crosses_cells"
    #: One of its examples holds a mark that sets names apart, as the + in Angular+TypeScript does.
    CROSSES_MARKS = "crosses_marks"
    #: It was learned on whole tokens, by a release that read no others.
    KEEPS_TOKENS = "keeps_tokens"


_CROSSINGS = {Joint.MARK: Habit.CROSSES_MARKS, Joint.CELL: Habit.CROSSES_CELLS}


def note_habits(table: LabelTable, joints: Sequence[Joint], mention: tuple[int, int, str]) -> None:
    """Let a label do whatever this mention of it does."""
    start, end, label = mention
    closest = min([*joints[start : start + 1], *joints[end : end + 1]], default=Joint.SPACE)
    shown = {_CROSSINGS[joint] for joint in joints[start + 1 : end] if joint in _CROSSINGS}
    shown.update([Habit.CUTS_CODES] if closest == Joint.DIGIT else ())
    for index in table.indices([label]) if closest <= Joint.MARK or shown else ():
        habits = {*table.habits.get(index, ()), *shown}
        if closest <= Joint.MARK:
            habits.discard(Habit.KEEPS_TOKENS)
        table.habits[index] = sorted(map(str, habits))


def joint_scores(joints: Tensor, table: LabelTable, indices: Iterable[int]) -> Tensor:
    """What the `joints` (words,) add to the B and I scores of some labels: (words, labels, 2).

    The sum over a mention is the score of the joints at its two edges and of those that it crosses.
    """
    scores = [_scores(table.habits.get(index, ()), table.link_score) for index in indices]
    edge, crossing = torch.tensor(scores, device=joints.device).permute(1, 2, 0)[:, joints]
    # A text's first word is never inside a token, so the last word of all may look at it.
    following = edge.roll(-1, 0)
    return torch.stack([edge + following, crossing - edge + following], dim=2)


def _scores(habits: Collection[str], link_score: float) -> tuple[list[float], list[float]]:
    """By joint, the score of a mention's edge there, and that of going on over it."""
    edge, crossing = [0.0] * len(Joint), [0.0] * len(Joint)
    edge[Joint.DIGIT], edge[Joint.LINK] = 0.0 if Habit.CUTS_CODES in habits else _NEVER, link_score
    if Habit.KEEPS_TOKENS in habits:
        edge[: Joint.TOUCH] = [_NEVER] * Joint.TOUCH
    elif Habit.CROSSES_MARKS not in habits:
        crossing[Joint.MARK] = link_score / 2  # A mark has two joints.
    crossing[Joint.CELL] = 0.0 if Habit.CROSSES_CELLS in habits else _NEVER
    return edge, crossing
