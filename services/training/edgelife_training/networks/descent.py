"""Trains one network by gradient descent, stopping when held-out lives stop improving."""

import logging
import time
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from math import inf

import torch
from torch import Tensor, nn

from edgelife.inputs import Scaling
from edgelife_training.networks.shortcuts import WithLatest, WithLevels
from edgelife_training.settings import Loss, Tuning

log = logging.getLogger(__name__)

_SILENCE_S = 30
_EXAMPLES_AN_EPOCH = 8192
"""Neighbouring windows say much the same, so a long history is sampled afresh for each epoch."""
_END_OF_LIFE_WEIGHT = 4.0
_OVERESTIMATE_WEIGHT = 3.0
_MOST_EXPONENT = 3.0


@dataclass(frozen=True)
class Fold:
    """Inputs as (batch, time, channels), and standardised labels."""

    inputs: Tensor
    labels: Tensor
    held_inputs: Tensor
    held_labels: Tensor
    scaling: Scaling


@dataclass(frozen=True)
class Objective:
    loss: Loss
    new: float
    worn: float
    """The standardised labels of a new edge and of one at the end of its life."""

    @property
    def least(self) -> float:
        """A little below a label of zero, so that an exponential can reach zero."""
        return min(self.new, self.worn) - 0.3

    def __call__(self, guesses: Tensor, labels: Tensor) -> Tensor:
        if self.loss == "log":
            return torch.log((guesses - self.least) / (labels - self.least)).square().mean()
        errors = guesses - labels
        if self.loss == "mse":
            return errors.square().mean()
        life_left = ((labels - self.worn) / (self.new - self.worn)).clamp(min=0)
        weights = 1 + _END_OF_LIFE_WEIGHT * torch.exp(-4 * life_left)
        too_hopeful = errors * (self.new - self.worn) > 0
        weights = torch.where(too_hopeful, _OVERESTIMATE_WEIGHT * weights, weights)
        return (weights * errors.square()).mean()


class Exponential(nn.Module):
    """The output unit for the log loss. It levels off at `least`, and has slope 1 at zero."""

    def __init__(self, least: float) -> None:
        super().__init__()
        self.least = nn.Buffer(torch.tensor(least))

    def forward(self, inputs: Tensor) -> Tensor:
        return self.least * (
            1 - torch.exp((inputs / -self.least).clamp(-_MOST_EXPONENT, _MOST_EXPONENT))
        )

    def inverse(self, labels: Tensor) -> Tensor:
        return -self.least * torch.log(1 - labels / self.least)


Learn = Callable[[Fold, Tuning, Objective], nn.Module]
Build = Callable[[int, int, Tuning], nn.Module]
"""An untrained network for inputs of this length and this many channels."""


def descend(build: Build, fold: Fold, tuning: Tuning, objective: Objective) -> nn.Module:
    """Uses a GPU if there is one. The network comes back on the CPU, as at its best epoch."""
    device = "cuda" if torch.cuda.is_available() else "cpu"
    _, length, channels = fold.inputs.shape
    network = build(length, channels, tuning)
    if tuning.levels:
        network = WithLevels(network, fold.scaling, fold.inputs)
    if objective.loss == "log":
        network = nn.Sequential(WithLatest(network, channels), Exponential(objective.least))
    network.to(device)
    inputs, labels = fold.inputs.to(device), fold.labels.to(device)
    held_inputs, held_labels = fold.held_inputs.to(device), fold.held_labels.to(device)
    optimiser = torch.optim.Adam(network.parameters(), tuning.learning_rate, fused=True)
    best_loss, best_epoch, best_weights = inf, 0, deepcopy(network.state_dict())
    spoke_s = time.monotonic()
    for epoch in range(tuning.epochs):
        network.train()
        for batch in torch.split(torch.randperm(len(labels))[:_EXAMPLES_AN_EPOCH], tuning.batch):
            optimiser.zero_grad()
            objective(network(inputs[batch]), labels[batch]).backward()  # type: ignore[no-untyped-call]
            optimiser.step()
        held_loss = float(objective(answers(network, held_inputs), held_labels))
        if time.monotonic() - spoke_s > _SILENCE_S:
            log.info("epoch %d of at most %d, held-out loss %.3g", epoch, tuning.epochs, held_loss)
            spoke_s = time.monotonic()
        if held_loss < best_loss:
            best_loss, best_epoch, best_weights = held_loss, epoch, deepcopy(network.state_dict())
        elif epoch - best_epoch >= tuning.patience:
            break
    network.load_state_dict(best_weights)
    return network.cpu().eval()


def answers(network: nn.Module, inputs: Tensor) -> Tensor:
    network.eval()
    with torch.no_grad():
        return torch.cat([network(part) for part in torch.split(inputs, 512)])
