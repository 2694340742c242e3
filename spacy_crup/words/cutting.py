"""Cut tokens at marks, and between letters and digits, so that `<b>Django</b>` holds Django."""

import re
import unicodedata
from functools import lru_cache

from spacy.tokens import Doc

from spacy_crup.words.layout import has_blank_line
from spacy_crup.words.sequence import Joint, Part, Words, is_blank

_REMEMBERED_TOKENS = 2**16
# A token is matched by a letter for each character: a letter, a digit, a space, a symbol such as
# an emoji, or "+" for what belongs to the character before it. Any other mark stands for itself.
_CLASSES = {"L": "a", "Nd": "0", "Z": " ", "Cc": " ", "M": "+", "Cf": "+", "So": "s", "Sk": "s"}
_WORD = re.compile(
    r"""
    ^(?=.{2,3}$) (?: 'a+ | a+' ) $       # 's and l'
    | [a0][a0+]{24,}                     # A hash or a blob, whose parts mean nothing.
    | \+* a[a+]* (?: 'a[a+]* )*          # O'Brien
    | \+* 0[0+]*
    | \+* s[s+]*
    | \+* [()\[\]{}<>"|] \+*             # These pair up or set apart, so each is a word.
    | \+* ([^ +]) \1* \+*                # ... and ++
    """,
    re.VERBOSE,
)
_LINK = re.compile(r"(?<=[^\W_])(?:[-._/@&\\](?=[^\W_])|(?<=\d)[,:](?=\d)|(?:\+\+?|#)$)")


def read_tokens(doc: Doc) -> Words:
    """The tokens that show anything. As in spaCy's `ner`, any component may end a sentence."""
    tokens, gap, is_start = Words.empty(), " ", False
    rows = doc.to_array(["IDX", "SPACY", "SENT_START"]).tolist()
    for token, (start, has_space, flag) in zip(doc, rows, strict=True):
        text, is_start = token.text, is_start or flag == 1
        if is_blank(text):
            gap += text
        else:
            is_start = is_start or (gap not in " " and has_blank_line(gap))
            joint = Joint.STOP if is_start else Joint.SPACE if gap else Joint.TOUCH
            tokens.add(text, start, start + len(text), joint)
            gap, is_start = "", False
        gap += " " * has_space
    return tokens


def cut_tokens(tokens: Words) -> Words:
    words = Words.empty()
    for token, start, end, joint in zip(*tokens, strict=True):
        if token.isalpha() or len(token) == 1:
            words.add(token, start, end, joint)
            continue
        for index, (text, first, inner) in enumerate(_parts(token)):
            words.add(text, start + first, start + first + len(text), inner if index else joint)
    return words


def join_letters(words: Words) -> Words:
    """Make whole the numbers and alphabetic words that were tokenized a character at a time."""
    joined, last_kind = Words.empty(), None
    for text, start, end, joint in zip(*words, strict=True):
        kind = len(text) == 1 and ("0" if text.isdigit() else text.lower() != text.upper())
        if kind and kind == last_kind and joint == Joint.TOUCH:
            joined.texts[-1] += text
            joined.ends[-1] = end
        else:
            joined.add(text, start, end, joint)
        last_kind = kind
    return joined


@lru_cache(maxsize=_REMEMBERED_TOKENS)
def _parts(token: str) -> tuple[tuple[str, int, Joint], ...]:
    """Each word of a token, with its offset and its joint."""
    classes, parts, last = "".join(map(_class_of, token)), [], None
    links = {place for link in _LINK.finditer(token) for place in link.span()}
    for found in _WORD.finditer(classes):
        if last is None or last.end() < found.start():
            joint = Joint.SPACE  # A token that was merged from several.
        else:
            is_code = {last[0].strip("+")[-1], found[0].strip("+")[0]} == {"a", "0"}
            joint = Joint.DIGIT if is_code else Joint.LINK if found.start() in links else Joint.MARK
        parts.append((Part(token[found.start() : found.end()]), found.start(), joint))
        last = found
    return tuple(parts) if len(parts) > 1 else ((token, 0, Joint.SPACE),)


@lru_cache(maxsize=_REMEMBERED_TOKENS)
def _class_of(character: str) -> str:
    if character in "+’":
        return "\0" if character == "+" else "'"
    category = unicodedata.category(character)
    return _CLASSES.get(category) or _CLASSES.get(category[0]) or character
