"""The weights of a BERT-like encoder, under one set of names."""

from operator import attrgetter
from typing import Any, NamedTuple

from torch import Tensor, nn

from spacy_crup.encoding.stack import find_layers
from spacy_crup.encoding.transformer import first_position
from spacy_crup.errors import CrupError


class Layer(NamedTuple):
    """Attention, then a feed-forward network, each added to its input and then normalized."""

    query: nn.Linear
    key: nn.Linear
    value: nn.Linear
    attention_output: nn.Linear
    attention_norm: nn.LayerNorm
    expand: nn.Linear
    contract: nn.Linear
    output_norm: nn.LayerNorm


class Parts(NamedTuple):
    #: (vocabulary, embedding width)
    piece_embeddings: Tensor
    #: From the first position on, with the embedding of the first token type added.
    position_embeddings: Tensor
    embedding_norm: nn.LayerNorm
    #: From the embeddings' width to the layers', if they differ.
    projection: nn.Linear | None
    layers: list[Layer]
    head_count: int


_BERT_LAYER = attrgetter(
    *("attention.self.query", "attention.self.key", "attention.self.value"),
    *("attention.output.dense", "attention.output.LayerNorm"),
    *("intermediate.dense", "output.dense", "output.LayerNorm"),
)
_DISTILBERT_LAYER = attrgetter(
    *("attention.q_lin", "attention.k_lin", "attention.v_lin"),
    *("attention.out_lin", "sa_layer_norm"),
    *("ffn.lin1", "ffn.lin2", "output_layer_norm"),
)
_FAMILIES = {
    "bert": _BERT_LAYER,
    "camembert": _BERT_LAYER,
    "distilbert": _DISTILBERT_LAYER,
    "electra": _BERT_LAYER,
    "roberta": _BERT_LAYER,
    "xlm-roberta": _BERT_LAYER,
}


def read_parts(transformer: Any) -> Parts:
    config = transformer.config
    activation = getattr(config, "hidden_act", None) or getattr(config, "activation", None)
    if config.model_type not in _FAMILIES:
        raise _unsupported(f"its type is {config.model_type}")
    if activation != "gelu":
        raise _unsupported(f"its activation is {activation}")
    if getattr(config, "is_decoder", False):
        raise _unsupported("it is a decoder")

    embeddings = transformer.embeddings
    positions = embeddings.position_embeddings.weight[first_position(transformer) :]
    if hasattr(embeddings, "token_type_embeddings"):
        positions = positions + embeddings.token_type_embeddings.weight[0]
    return Parts(
        piece_embeddings=embeddings.word_embeddings.weight,
        position_embeddings=positions,
        embedding_norm=embeddings.LayerNorm,
        projection=getattr(transformer, "embeddings_project", None),
        layers=[Layer(*_FAMILIES[config.model_type](layer)) for layer in find_layers(transformer)],
        head_count=config.num_attention_heads,
    )


def _unsupported(cause: str) -> CrupError:
    return CrupError(
        f"This encoder cannot be optimized: {cause}. Those that can are GELU encoders of the types "
        f"{', '.join(_FAMILIES)}. The pipeline works as it is."
    )
