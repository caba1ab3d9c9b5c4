"""Groups a machine's inputs into tasks, and refuses a plan that no CompactDAQ chassis can run."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from edgelife.errors import UserError
from edgelife.plant.signals import Channel
from edgelife.plant.sources import NiInput, NiSource

MAX_TASKS = 3
MAX_DELTA_SIGMA_TASKS = 2
MIN_RATE_HZ = 10


@dataclass(frozen=True, slots=True)
class _Model:
    inputs: int
    max_rate_hz: float
    delta_sigma: bool
    measures: tuple[str, ...]
    peak: float
    """In volts, or in amperes for a current module."""


_MODELS = {
    "9223": _Model(4, 1e6, False, ("voltage",), 10.6),
    "9225": _Model(3, 50e3, True, ("voltage",), 425),
    "9227": _Model(4, 50e3, True, ("current",), 14.1),
    "9234": _Model(4, 51.2e3, True, ("voltage", "accelerometer", "microphone", "iepe_force"), 5.1),
    "9239": _Model(4, 50e3, True, ("voltage",), 10.52),
    "9244": _Model(4, 50e3, True, ("voltage",), 997.5),
}


@dataclass(frozen=True, slots=True)
class Input:
    channel: str
    wiring: NiInput
    low: float
    high: float
    """Like `low`, the channel's range before its `scale` and `offset`."""

    @property
    def module(self) -> str:
        return self.wiring.port.partition("/")[0]

    @property
    def peak(self) -> float:
        return max(-self.low, self.high)


@dataclass(frozen=True, slots=True)
class TaskPlan:
    rate_hz: float
    """As asked for. The driver may coerce it."""
    inputs: tuple[Input, ...]

    @property
    def name(self) -> str:
        return f"{self.rate_hz:.10g}Hz"


def plan_tasks(
    machine_id: str, source: NiSource, channels: Mapping[str, Channel]
) -> list[TaskPlan]:
    """A task for each rate, the first channel's first. Raises UserError with the reason."""
    place = f"in the plant file, machines.{machine_id}"
    if strays := [name for name in source.inputs if name not in channels]:
        raise UserError(f"{place}: list {strays[0]} under `channels`, with its rate and range")

    by_rate: defaultdict[float, list[Input]] = defaultdict(list)
    for name, channel in channels.items():
        if wiring := source.inputs.get(name):
            if channel.rate_hz is None or channel.range is None:
                raise UserError(f"{place}.channels.{name}: an NI input needs `rate` and `range`")
            low, high = sorted((limit - wiring.offset) / wiring.scale for limit in channel.range)
            by_rate[channel.rate_hz].append(Input(name, wiring, low, high))
    tasks = [TaskPlan(rate_hz, tuple(inputs)) for rate_hz, inputs in by_rate.items()]

    # Device names are not case-sensitive. The driver alone judges a model that is not known here.
    numbers = {name.casefold(): re.sub(r"\D", "", model) for name, model in source.modules.items()}
    models = {name: _MODELS[number] for name, number in numbers.items() if number in _MODELS}
    for reason in (*_input_faults(tasks, models), *_chassis_faults(tasks, models)):
        raise UserError(f"{place}.source: {reason}")
    return tasks


def _input_faults(tasks: list[TaskPlan], models: Mapping[str, _Model]) -> Iterator[str]:
    on_port: dict[str, str] = {}
    in_task: dict[str, TaskPlan] = {}
    for task in tasks:
        for each in task.inputs:
            name, port, module = each.channel, each.wiring.port, each.module
            if task.rate_hz < MIN_RATE_HZ:
                yield f"{name} is sampled at {task.name}; use {MIN_RATE_HZ}Hz or more"
            if (other := on_port.setdefault(port.casefold(), name)) != name:
                yield f"{other} and {name} are both wired to {port}"
            if (first := in_task.setdefault(module.casefold(), task)) is not task:
                yield (
                    f"a module has one rate, but {module} has {first.name} and, for {name}, "
                    f"{task.name}; give its channels the same"
                )
            if model := models.get(module.casefold()):
                yield from _model_faults(each, task, model)


def _model_faults(each: Input, task: TaskPlan, model: _Model) -> Iterator[str]:
    name, wiring, module = each.channel, each.wiring, each.module
    if int(wiring.port.casefold().partition("/ai")[2]) >= model.inputs:
        yield f"{name} is on {wiring.port}, but that module ends at ai{model.inputs - 1}"
    if wiring.measure not in model.measures:
        yield f"{module} measures {', '.join(model.measures)}; {name} asks for {wiring.measure}"
    if task.rate_hz > model.max_rate_hz:
        yield f"{module} samples at up to {model.max_rate_hz:.0f}Hz; {name} asks for {task.name}"
    peak = each.peak * (wiring.sensitivity_mv / 1000 if wiring.sensitivity_mv else 1)
    if peak > model.peak:
        unit = "A" if wiring.measure == "current" else "V"
        yield (
            f"the range of {name} needs ±{peak:g} {unit}, but {module} takes ±{model.peak:g} "
            f"{unit}; check its `range`, and its `scale` or `sensitivity_mv`"
        )


def _chassis_faults(tasks: list[TaskPlan], models: Mapping[str, _Model]) -> Iterator[str]:
    if len(tasks) > MAX_TASKS:
        yield f"a chassis samples at up to {MAX_TASKS} rates, but {_rates(tasks)} are asked for"
    delta_sigma = {name for name, model in models.items() if model.delta_sigma}
    clocked = [t for t in tasks if any(each.module.casefold() in delta_sigma for each in t.inputs)]
    if len(clocked) > MAX_DELTA_SIGMA_TASKS:
        yield (
            f"a chassis runs its delta-sigma modules at up to {MAX_DELTA_SIGMA_TASKS} rates, but "
            f"{_rates(clocked)} are asked for; give two of them the same"
        )


def _rates(tasks: list[TaskPlan]) -> str:
    return ", ".join(task.name for task in tasks)
