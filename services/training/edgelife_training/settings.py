"""What a user may choose about training."""

from collections.abc import Iterable
from itertools import product
from math import prod
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from edgelife.errors import UserError
from edgelife.tooling.fixed_interval import OVERRUN_COST

Target = Literal["rul", "wear"]
Loss = Literal["log", "mse", "late"]

MAX_CANDIDATES = 1000
MAX_SEED = 10**8


class Tuning(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The size and schedule of one of the papers' models."""

    units: Annotated[int, Meta(ge=1, le=1024)] = 16
    layers: Annotated[int, Meta(ge=1, le=8)] = 1
    dropout: Annotated[float, Meta(ge=0, lt=1)] = 0.0
    steps: Annotated[int, Meta(ge=1, le=1024)] = 1
    """The windows that a model sees: the current one and those before it."""
    stride: Annotated[int, Meta(ge=1, le=1000)] = 1
    """The samples of a pass that make one step of a recurrent layer."""
    levels: Annotated[int, Meta(ge=0, le=1)] = 0
    """With 1, a straight line in the inputs' RMS levels runs beside the network."""
    trees: Annotated[int, Meta(ge=1, le=5000)] = 500
    epochs: Annotated[int, Meta(ge=1, le=10_000)] = 60
    patience: Annotated[int, Meta(ge=1)] = 6
    batch: Annotated[int, Meta(ge=1)] = 128
    learning_rate: Annotated[float, Meta(gt=0, le=1)] = 0.01
    folds: Annotated[int, Meta(ge=2, le=100)] = 4


class Settings(Struct, frozen=True, kw_only=True):
    features: tuple[str, ...] = ()
    """The columns, or channels of a pass, to use. With none, the model chooses."""
    target: Target | None = None
    """With none, models of windows learn remaining life, and models of passes wear."""
    loss: Loss | None = None
    """With none: `mse`, as in the papers, except that quick settings learn life by `log`."""
    seed: int = 0
    paper: bool = False
    """Start from the paper's full size and schedule, and not from quicker ones."""
    grid: dict[str, tuple[float, ...]] = {}
    """Values for fields of `Tuning`. Among several, cross-validation chooses."""
    overrun_cost: float = OVERRUN_COST
    """In edges. The change rule of `auto` or `clock` is chosen to cost least at this price."""
    count_s: float | None = None
    """The plant's own fixed count, which a change rule must beat."""

    def __post_init__(self) -> None:
        if not 0 <= self.seed <= MAX_SEED:
            raise UserError(f"--seed must be from 0 to {MAX_SEED}")
        if not self.overrun_cost >= 0:
            raise UserError("--overrun-cost must be a number of edges")

    def loss_for(self, target: Target) -> Loss:
        return self.loss or ("log" if target == "rul" and not self.paper else "mse")

    def candidates(self, defaults: Tuning) -> list[Tuning]:
        if prod(map(len, self.grid.values())) > MAX_CANDIDATES:
            raise UserError(f"--set: a search may have at most {MAX_CANDIDATES} combinations")
        choices = (dict(zip(self.grid, row, strict=True)) for row in product(*self.grid.values()))
        fields = msgspec.structs.asdict(defaults)
        try:
            return [msgspec.convert(fields | choice, Tuning, strict=False) for choice in choices]
        except msgspec.ValidationError as error:
            raise UserError(f"--set: {error}; the settings are {', '.join(fields)}") from None


def read_grid(assignments: Iterable[str]) -> dict[str, tuple[float, ...]]:
    """Reads `units=32` and `layers=1,2,3`."""
    grid = {}
    for assignment in assignments:
        name, _, values = assignment.partition("=")
        try:
            grid[name] = tuple(map(float, values.split(",")))
        except ValueError:
            raise UserError(f"--set {assignment}: write it as units=32 or units=16,32") from None
    return grid
