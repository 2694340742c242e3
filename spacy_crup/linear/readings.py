"""What several fits in a row would each work out again about the same texts."""

from collections.abc import Sequence

from spacy_crup.linear.design import DesignBuilder, Recognize, Texts
from spacy_crup.pipeline.decoding import Mention
from spacy_crup.pipeline.gold import Gold

#: One fit reads at most two bodies of unannotated text.
_KEPT_BODIES = 2


class Readings:
    """Valid while the earlier components and the prior stay as they are. It holds users' text."""

    def __init__(self) -> None:
        self._entities: dict[str, list[Mention]] = {}
        self._bodies: list[Texts] = []

    def remembering(self, recognize: Recognize) -> Recognize:
        """`recognize`, but the earlier components read each text once."""

        def remembered(golds: Sequence[Gold], with_component: bool) -> list[list[Mention]]:
            if with_component:
                return recognize(golds, with_component)
            keys = [repr((gold.text, gold.words)) for gold in golds]
            unread = {
                key: g for key, g in zip(keys, golds, strict=True) if key not in self._entities
            }
            self._entities.update(zip(unread, recognize([*unread.values()], False), strict=True))
            return [self._entities[key] for key in keys]

        return remembered

    def read(self, builder: DesignBuilder, golds: Sequence[Gold]) -> Texts:
        """Without a prior there is little to work out, and each fit scales the features anew."""
        if builder.head.posterior.prior is None:
            return builder.read(golds)
        texts = next((one for one in self._bodies if one.golds == golds), None)
        if texts is None:
            del self._bodies[: 1 - _KEPT_BODIES]
            self._bodies.append(texts := builder.read(list(golds)))
        return texts
