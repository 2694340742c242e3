import pytest
import torch
from tokenizers import Tokenizer
from tokenizers.models import Unigram
from tokenizers.pre_tokenizers import ByteLevel, Metaspace

from spacy_crup.encoding.batch import WindowBatch
from spacy_crup.encoding.settings import Tap
from spacy_crup.encoding.windows import cut_windows
from spacy_crup.encoding.words import LONGEST_WORD, Vocabulary, Wordpieces, shapes_of
from spacy_crup.errors import CrupError
from spacy_crup.words import is_blank
from tests.support.tiny import make_tokenizer


@pytest.fixture(scope="module", params=["bert", "roberta", "xlm-roberta"])
def tokenizer(request):
    return make_tokenizer(request.param)


@pytest.fixture(scope="module")
def wordpieces(tokenizer):
    return Wordpieces(Vocabulary.of(tokenizer))


def test_words_split_as_they_do_within_a_sentence(tokenizer, wordpieces):
    words = ["Alice", "took", "Zyrtec", "in", "San", "Remo"]
    pieces = [piece for word in wordpieces.split(words) for piece in word]
    expected = tokenizer(" " + " ".join(words))["input_ids"]
    assert [*wordpieces.prefix, *pieces, *wordpieces.suffix] == expected


@pytest.mark.parametrize("add_prefix_space", [False, True])
def test_a_byte_level_word_has_one_space_before_it_whatever_the_tokenizer_adds(add_prefix_space):
    tokenizer = make_tokenizer("modernbert")
    tokenizer.backend_tokenizer.pre_tokenizer = ByteLevel(add_prefix_space=add_prefix_space)
    (pieces,) = Wordpieces(Vocabulary.of(tokenizer)).split(["took"])
    assert "".join(tokenizer.convert_ids_to_tokens(pieces)) == "Ġtook"


def test_the_text_of_a_special_token_is_only_text(tokenizer, wordpieces):
    special = [tokenizer.sep_token, tokenizer.cls_token, tokenizer.pad_token, tokenizer.mask_token]
    pieces = {piece for word in wordpieces.split(special) for piece in word}
    assert pieces.isdisjoint(tokenizer.convert_tokens_to_ids(special))


@pytest.mark.parametrize(
    "word",
    ["\ud83d", "a\udc00b", "\u200b", "\u0301", "\0", "😀", "北京", "a" * 99, "ab-" * 5000],
    ids=lambda word: ascii(word[:4]),
)
def test_any_word_has_a_bounded_number_of_pieces(wordpieces, word):
    (pieces,) = wordpieces.split([word])
    assert 1 <= len(pieces) <= LONGEST_WORD


def test_a_huge_word_keeps_both_of_its_ends(wordpieces):
    words = [f"{start}{'q' * 80}{end}" for start, end in ("ab", "cb", "ac")]
    assert len(set(map(tuple, wordpieces.split(words)))) == 3


def test_the_shared_tokenizers_settings_do_not_matter():
    tokenizer = make_tokenizer("bert")
    expected = Wordpieces(Vocabulary.of(tokenizer)).split(["Zyrtec"])
    tokenizer(["a", "b c"], padding="max_length", truncation=True, max_length=3)
    assert Wordpieces(Vocabulary.of(tokenizer)).split(["Zyrtec"]) == expected


def test_a_tokenizer_without_a_backend_is_refused():
    with pytest.raises(CrupError, match=r"tokenizer\.json"):
        Vocabulary.of(object())


def test_only_invisible_tokens_are_blank():
    assert all(map(is_blank, [" ", "\n\t", "\u00a0", "\u200b", "\ufeff\u200d", "\0"]))
    assert not any(map(is_blank, ["a", ".", "\u200ba", "😀"]))


def test_shapes_show_what_an_uncased_encoder_cannot_see():
    shapes = shapes_of(["paris", "Paris", "PARIS", "pArIs", "12345", "-----", "lagos"]).tolist()
    assert len(set(map(tuple, shapes))) == 6
    assert shapes[0] == shapes[-1]


def test_chinese_characters_share_the_piece_that_they_lie_in():
    pieces = ["<unk>", "▁", "▁今天", "会", "下雨", "▁Bo"]
    tokenizer = Tokenizer(Unigram([(piece, -1.0) for piece in pieces], unk_id=0))
    tokenizer.pre_tokenizer = Metaspace()
    wordpieces = Wordpieces(Vocabulary(tokenizer.to_str(), padding=0, unknown=0))
    split = wordpieces.split_joined([*"今天会下雨", "Bo", *"下雨"])
    assert split == [[2], [], [3], [4], [], [5], [1, 4], []]
    (window,) = cut_windows(split, size=48, prefix=[0], suffix=[])
    batch = WindowBatch([window], padding=0, device=torch.device("cpu"))
    pooled = batch.pool({0: batch.pieces[:, :, None].float()}, [Tap(0, first_piece=False)])
    assert pooled.flatten().tolist() == [2, 2, 3, 4, 4, 5, 2.5, 4]
