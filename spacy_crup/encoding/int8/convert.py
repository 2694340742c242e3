"""A float encoder, trained layers included, as an int8 graph.

The graph is written from the weights, not traced: it then has fused attention and no mask,
whatever the versions of torch and transformers.
"""

from collections.abc import Sequence
from contextlib import ExitStack

import torch
from torch import Tensor, nn

from spacy_crup.encoding.int8.encoder import Int8Model
from spacy_crup.encoding.int8.graph import Graph, Value
from spacy_crup.encoding.int8.parts import Layer, Parts, read_parts
from spacy_crup.encoding.int8.runtime import INPUT
from spacy_crup.encoding.transformer import TransformerEncoder

_PROBE_SHAPE = (8, 30)


@torch.no_grad()
def convert(encoder: TransformerEncoder) -> Int8Model:
    """The layers up to the highest state that is read. The same encoder gives the same bytes."""
    parts = read_parts(encoder.lower.transformer)
    wanted = sorted({tap.state for tap in encoder.taps})
    layers = parts.layers[: wanted[-1]]
    sizes = _input_sizes(encoder, layers, vocabulary_size=len(parts.piece_embeddings))

    graph = Graph()
    states = [_embed(graph, parts)]
    for layer in layers:
        attended = _attend(graph, states[-1], layer, sizes[layer.query], parts.head_count)
        states.append(_feed_forward(graph, attended, layer, sizes[layer.expand]))
    return Int8Model(
        graph=graph.serialize([states[state] for state in wanted], encoder.hidden_width),
        states=wanted,
        vocabulary=encoder.wordpieces.vocabulary._asdict(),
        depth=encoder.depth,
        hidden_width=encoder.hidden_width,
        longest_input=encoder.longest_input,
    )


def _embed(graph: Graph, parts: Parts) -> Value:
    table, length = graph.constant(parts.position_embeddings), graph.add("Shape", INPUT, start=1)
    positions = graph.add("Slice", table, graph.constant([0]), length)
    summed = graph.add("Add", graph.look_up(parts.piece_embeddings, INPUT), positions)
    state = graph.normalize(summed, parts.embedding_norm)
    return state if parts.projection is None else graph.linear(state, [parts.projection])


def _attend(graph: Graph, state: Value, layer: Layer, sizes: Tensor, head_count: int) -> Value:
    projected = graph.linear(state, [layer.query, layer.key, layer.value], sizes)
    mixed = graph.add_fused("MultiHeadAttention", *graph.split(projected, 3), num_heads=head_count)
    output = graph.linear(mixed, [layer.attention_output])
    return graph.normalize(graph.add("Add", output, state), layer.attention_norm)


def _feed_forward(graph: Graph, state: Value, layer: Layer, sizes: Tensor) -> Value:
    expanded = graph.add_fused("Gelu", graph.linear(state, [layer.expand], sizes))
    output = graph.linear(expanded, [layer.contract])
    return graph.normalize(graph.add("Add", output, state), layer.output_norm)


def _input_sizes(
    encoder: TransformerEncoder, layers: Sequence[Layer], *, vocabulary_size: int
) -> dict[nn.Module, Tensor]:
    """The root mean square of each channel that comes out of a layer norm into a product.

    Which channels are large depends on the weights far more than on the text, so random pieces
    serve, in any language, and none of the user's text leaves a trace in the graph.
    """
    # Vocabularies list common pieces early, and this draws them about as often as text does.
    shares = torch.rand(_PROBE_SHAPE, generator=torch.Generator().manual_seed(0))
    prefix, suffix = encoder.wordpieces.prefix, encoder.wordpieces.suffix
    rows = [[*prefix, *row, *suffix] for row in (vocabulary_size**shares).long().tolist()]
    pieces = torch.tensor(rows, device=encoder.device)
    sizes = {}

    def record(linear: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        sizes[linear] = inputs[0].square().mean(dim=(0, 1)).sqrt()

    with ExitStack() as hooks:
        for layer in layers:
            hooks.enter_context(layer.query.register_forward_pre_hook(record))
            hooks.enter_context(layer.expand.register_forward_pre_hook(record))
        encoder.lower(pieces, torch.ones_like(pieces, dtype=torch.bool), {len(layers)})
    return sizes
