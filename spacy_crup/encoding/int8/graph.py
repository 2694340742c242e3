"""Write an ONNX graph whose tables and matrix products are in 8-bit integers."""

from collections.abc import Sequence
from typing import Any

import numpy
import torch
from onnx import NodeProto, TensorProto, helper, numpy_helper
from torch import Tensor, nn

from spacy_crup.encoding.int8.runtime import INPUT

#: The name of a tensor in the graph.
Value = str

_IR_VERSION = 8
_RUNTIME_DOMAIN = "com.microsoft"
_OPSETS = {"": 18, _RUNTIME_DOMAIN: 1}
_LARGEST = 127
_ZERO_POINT = 128
# Without VNNI, x86 adds two products in 16 bits, and 2 * 255 * 64 is the most that fits.
_LARGEST_WEIGHT = 64
_TINY = 1e-12


class Graph:
    """Each method adds nodes, and returns the name of their result."""

    def __init__(self) -> None:
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def constant(self, value: Tensor | numpy.generic | list[int]) -> Value:
        array = value.numpy(force=True) if isinstance(value, Tensor) else numpy.asarray(value)
        self._constants.append(numpy_helper.from_array(array, f"constant{len(self._constants)}"))
        return self._constants[-1].name

    def add(self, operator: str, *inputs: Value, **attributes: Any) -> Value:
        return self._node(operator, inputs, 1, attributes)[0]

    def add_fused(self, operator: str, *inputs: Value, **attributes: Any) -> Value:
        """One of ONNX Runtime's own operators."""
        return self.add(operator, *inputs, domain=_RUNTIME_DOMAIN, **attributes)

    def split(self, value: Value, count: int) -> list[Value]:
        return self._node("Split", [value], count, {"axis": -1, "num_outputs": count})

    def look_up(self, table: Tensor, indices: Value) -> Value:
        integers, scales = _round_rows(table, _LARGEST)
        rows = self.add("Gather", self.constant(integers), indices)
        row_scales = self.add("Gather", self.constant(scales[:, None]), indices)
        return self.add("Mul", self.add("Cast", rows, to=TensorProto.FLOAT), row_scales)

    def normalize(self, value: Value, norm: nn.LayerNorm) -> Value:
        weight, bias = self.constant(norm.weight), self.constant(norm.bias)
        return self.add("LayerNormalization", value, weight, bias, epsilon=norm.eps)

    def linear(
        self, value: Value, linears: Sequence[nn.Linear], sizes: Tensor | None = None
    ) -> Value:
        """The outputs of `linears`, side by side. Each piece is rounded on a scale of its own.

        `sizes` (input width,) is how large each input channel tends to be. A few large channels
        would leave the others no precision, so half of the imbalance is moved into the weights,
        as in SmoothQuant (Xiao et al., 2023).
        """
        weight = torch.cat([linear.weight for linear in linears])
        bias = torch.cat([linear.bias for linear in linears])
        if sizes is not None:
            weight_sizes = weight.square().mean(dim=0).sqrt()
            balance = (sizes.clamp(min=1e-3) / weight_sizes.clamp(min=1e-6)).sqrt()
            value, weight = self.add("Mul", value, self.constant(1 / balance)), weight * balance
        integers, scales = _round_rows(weight, _LARGEST_WEIGHT)

        peaks = self.add("ReduceMax", self.add("Abs", value), self.constant([-1]))
        peaks = self.add("Max", peaks, self.constant(numpy.float32(_TINY)))
        step = self.constant(numpy.float32(1 / _LARGEST))
        zero = self.constant(numpy.uint8(_ZERO_POINT))
        rounded = self.add("QuantizeLinear", self.add("Div", value, peaks), step, zero)
        weights = self.constant(integers.T.contiguous())
        product = self.add_fused(
            "MatMulIntegerToFloat", rounded, weights, step, self.constant(scales), zero
        )
        return self.add("Add", self.add("Mul", product, peaks), self.constant(bias))

    def serialize(self, outputs: Sequence[Value], width: int) -> bytes:
        shape: list[str | int] = ["windows", "pieces"]
        graph = helper.make_graph(
            self._nodes,
            "encoder",
            [helper.make_tensor_value_info(INPUT, TensorProto.INT64, shape)],
            [
                helper.make_tensor_value_info(output, TensorProto.FLOAT, [*shape, width])
                for output in outputs
            ],
            self._constants,
        )
        opsets = [helper.make_opsetid(domain, version) for domain, version in _OPSETS.items()]
        model = helper.make_model(graph, ir_version=_IR_VERSION, opset_imports=opsets)
        return model.SerializeToString()

    def _node(
        self, operator: str, inputs: Sequence[Value], count: int, attributes: dict[str, Any]
    ) -> list[Value]:
        outputs = [f"{operator}{len(self._nodes)}.{index}" for index in range(count)]
        self._nodes.append(helper.make_node(operator, inputs, outputs, **attributes))
        return outputs


def _round_rows(matrix: Tensor, largest: int) -> tuple[Tensor, Tensor]:
    """Integers of at most `largest`, and the scale (rows,) that restores each row."""
    scales = matrix.abs().amax(dim=1).clamp(min=_TINY) / largest
    return (matrix / scales[:, None]).round().to(torch.int8), scales
