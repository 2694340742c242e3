"""Linear layers that use the processor's widest vectors when nothing is being trained."""

import torch
from torch import Tensor, nn

# torch leaves float32 products to MKL, which uses AVX-512 on Intel's processors alone. oneDNN comes
# with torch too, and is twice as fast on AMD's.
_HAS_WIDE_VECTORS = (
    torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() == "AVX512"
)
# With fewer rows, the conversions cost as much as is gained.
_FEWEST_ROWS = 32
# oneDNN compiles a kernel for each new shape of input, which a smaller layer never earns back.
_FEWEST_WEIGHTS = 256 * 256


class WideLinear(nn.Linear):
    def forward(self, inputs: Tensor) -> Tensor:
        suits = inputs.is_cpu and inputs.numel() >= _FEWEST_ROWS * self.in_features
        if _HAS_WIDE_VECTORS and suits and not torch.is_grad_enabled():
            return super().forward(inputs.to_mkldnn()).to_dense()
        return super().forward(inputs)


def widen_linears(network: nn.Module) -> None:
    """Make each large plain linear layer a `WideLinear`, in place and with the same weights."""
    for module in network.modules():
        if type(module) is nn.Linear and module.weight.numel() >= _FEWEST_WEIGHTS:
            module.__class__ = WideLinear
