"""Straight lines that run beside a network, which is left to correct them.

A network saturates, so alone it cannot foresee more life or wear than it has met.
"""

import torch
from torch import Tensor, nn

from edgelife.inputs import Scaling

# Gains make a line learn faster than its network.
_LATEST_GAIN = 5.0
_LEVELS_GAIN = 20.0
_MOST_SDS = 4.0


class WithLatest(nn.Module):
    """A line in the latest window's values."""

    def __init__(self, network: nn.Module, channels: int) -> None:
        super().__init__()
        self.network = network
        self.slopes = nn.Parameter(torch.zeros(channels))

    def forward(self, inputs: Tensor) -> Tensor:
        answer: Tensor = self.network(inputs) + inputs[:, -1] @ (_LATEST_GAIN * self.slopes)
        return answer


class WithLevels(nn.Module):
    """A line in the logarithms of a pass's RMS levels.

    It can take ratios of channels, in which the depth of cut and the feed partly cancel.
    """

    def __init__(self, network: nn.Module, scaling: Scaling, passes: Tensor) -> None:
        super().__init__()
        self.network = network
        self.offsets = nn.Buffer(torch.tensor(scaling.mean) / torch.tensor(scaling.sd))
        levels = self._levels(passes)
        self.mean = nn.Buffer(levels.mean(0))
        self.sd = nn.Buffer(levels.std(0, correction=0).clamp(min=0.01))
        self.slopes = nn.Parameter(torch.zeros(len(scaling.mean)))

    def forward(self, inputs: Tensor) -> Tensor:
        levels = ((self._levels(inputs) - self.mean) / self.sd).clamp(-_MOST_SDS, _MOST_SDS)
        answer: Tensor = self.network(inputs) + levels @ (_LEVELS_GAIN * self.slopes)
        return answer

    def _levels(self, passes: Tensor) -> Tensor:
        return torch.log((passes + self.offsets).square().mean(1) + 1e-6) / 2
