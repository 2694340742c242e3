"""A small LSTM over words, from which L&R samples sentences like those of a past task."""

from collections.abc import Sequence
from itertools import takewhile

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from spacy_crup.encoding.encoder import Words

_WIDTH = 64
_BATCH_TEXTS = 16
_LEARN_RATE = 0.02
_LONGEST = 40
#: Starts and ends a sentence.
_BOUNDARY = 0


class LanguageModel(nn.Module):
    def __init__(self, texts: Sequence[Words], epochs: int) -> None:
        """Trained on `texts`, of which it keeps only the vocabulary."""
        super().__init__()
        self.words = ["", *sorted({word for text in texts for word in text})]
        self.embedding = nn.Embedding(len(self.words), _WIDTH)
        self.lstm = nn.LSTM(_WIDTH, _WIDTH)
        self.output = nn.Linear(_WIDTH, len(self.words))
        ids = {word: index for index, word in enumerate(self.words)}
        self._fit([torch.tensor([ids[word] for word in ("", *text, "")]) for text in texts], epochs)

    @torch.no_grad()
    def sample(self, count: int) -> list[list[str]]:
        """`count` sentences, less any that come out empty."""
        columns, state = [torch.full((count,), _BOUNDARY)], None
        for _ in range(_LONGEST):
            hidden, state = self.lstm(self.embedding(columns[-1][None]), state)
            columns.append(torch.multinomial(self.output(hidden[0]).softmax(dim=1), 1)[:, 0])
        rows = torch.stack(columns[1:], dim=1).tolist()
        texts = ([self.words[index] for index in takewhile(_BOUNDARY.__ne__, row)] for row in rows)
        return list(filter(None, texts))

    def _fit(self, rows: Sequence[Tensor], epochs: int) -> None:
        optimizer = torch.optim.Adam(self.parameters(), _LEARN_RATE, fused=True)
        for _ in range(epochs):
            for indices in torch.randperm(len(rows)).split(_BATCH_TEXTS):
                batch = pad_sequence([rows[index] for index in indices], padding_value=-1)
                hidden, _ = self.lstm(self.embedding(batch[:-1].clamp(min=_BOUNDARY)))
                real = batch[1:] >= 0
                nn.functional.cross_entropy(self.output(hidden[real]), batch[1:][real]).backward()
                optimizer.step()
                optimizer.zero_grad()
