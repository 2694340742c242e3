"""Which texts to ask about: the most uncertain, by words that no other question had."""

import heapq
from collections.abc import Iterable, Iterator, Sequence

from spacy_crup.pipeline.predictor import Guess
from spacy_crup.workflow.passages import is_near_duplicate, wording

# Reading a text costs an annotator its words, and this many more for getting started.
_STARTING_COST = 20


class Asked:
    """The texts that have been asked about. They and their near-duplicates are never picked."""

    def __init__(self, texts: Iterable[str] = ()) -> None:
        self._wordings = [wording(text) for text in texts]
        self._words: set[str] = set()

    def add(self, guess: Guess) -> None:
        self._wordings.append(wording(guess.text))
        self.settle(guess)

    def settle(self, guess: Guess) -> None:
        """Until the model has learned the answer, its uncertainty about the same words is stale."""
        self._words.update(guess.uncertainties)

    def worth(self, guess: Guess) -> float:
        """The uncertainty that an answer would settle, for the cost of reading the text."""
        chances = guess.uncertainties
        uncertainty = sum(chances[word] for word in chances if word not in self._words)
        return uncertainty / (guess.length + _STARTING_COST)

    def repeats(self, text: str) -> bool:
        own = wording(text)
        return any(is_near_duplicate(own, other) for other in self._wordings)


def select(guesses: Sequence[Guess], asked: Asked) -> Iterator[Guess]:
    """Yield the best guess to ask about, add it to `asked`, and so on. Ties keep their order."""
    queue = [(-asked.worth(guess), index) for index, guess in enumerate(guesses)]
    heapq.heapify(queue)
    while queue:
        stale, index = heapq.heappop(queue)
        guess = guesses[index]
        # A text's worth only falls as others are picked, so old values are upper bounds.
        if (fresh := -asked.worth(guess)) > stale:
            heapq.heappush(queue, (fresh, index))
        elif not asked.repeats(guess.text):
            asked.add(guess)
            yield guess
