"""What a pipeline finds in training texts, word by word."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from itertools import takewhile
from typing import Any

from spacy.language import Language
from spacy.pipeline import Pipe
from spacy.tokens import Doc
from spacy.util import get_words_and_spaces

from spacy_crup.pipeline.decoding import Mention
from spacy_crup.pipeline.gold import Gold, visible_offsets
from spacy_crup.words import Joint


def recognize(
    nlp: Language, component: Pipe, golds: Sequence[Gold], with_component: bool
) -> list[list[Mention]]:
    """The entities of the components before `component`, and of that one too if asked.

    They get each text as it was written, so that they make the very mistakes that it corrects.
    """
    docs = run_earlier(nlp, component, (_as_doc(nlp, gold) for gold in golds))
    return list(map(_by_words, component.pipe(docs) if with_component else docs, golds))


def run_earlier(nlp: Language, component: Pipe, docs: Iterable[Doc]) -> Iterable[Doc]:
    """Annotate `docs` in place by the components before `component`."""
    # Within `select_pipes`, the recognizers whose labels are being corrected are disabled.
    is_hidden = any("doc.ents" in nlp.get_pipe_meta(name).assigns for name in nlp.disabled)
    pipes: list[Any] = [pipe for _, pipe in (nlp.components if is_hidden else nlp.pipeline)]
    for pipe in takewhile(lambda pipe: pipe is not component, pipes):
        docs = run_pipe(pipe, docs)
    return docs


def run_pipe(pipe: Any, docs: Iterable[Doc], **options: Any) -> Iterable[Doc]:
    """Any component may be a plain function, which has no `pipe` and takes no options."""
    return pipe.pipe(docs, **options) if hasattr(pipe, "pipe") else map(pipe, docs)


def _as_doc(nlp: Language, gold: Gold) -> Doc:
    """The tokenizer's doc has norms that a doc made of words lacks, but may cut elsewhere."""
    doc, pairs = nlp.make_doc(gold.text), zip(gold.joints, gold.written, strict=True)
    tokens = "".join(word if joint <= Joint.MARK else f" {word}" for joint, word in pairs).split()
    if [token.text for token in doc if not token.is_space] == tokens:
        return doc
    words, spaces = get_words_and_spaces(tokens, gold.text)
    return Doc(nlp.vocab, words=words, spaces=spaces)


def _by_words(doc: Doc, gold: Gold) -> list[Mention]:
    """By the count of characters other than whitespace, since a component may merge tokens."""
    word_ends, token_ends = gold.offsets, visible_offsets(token.text for token in doc)
    mentions = []
    for entity in doc.ents:
        start = bisect_right(word_ends, token_ends[entity.start]) - 1
        if start < (end := bisect_left(word_ends, token_ends[entity.end])) <= len(gold.words):
            mentions.append((start, end, entity.label_))
    return mentions
