"""The least that a chain must do. The peers check no sensors, take no commands, send no status."""

from collections import defaultdict

import numpy as np

from edgelife import messages as m
from edgelife.columns import column_names
from tests.benchmarks import lathe

_NAMES = column_names(lathe.COLUMNS)
_LOAD = _NAMES.index(f"{lathe.LOAD}_rms")
_CUTTING_N = 50
_SMOOTHING = 0.2
_ALARMS = {"change_soon": 0.15, "change_now": 0.03}


def window_values(blocks_by_task, describe):
    rows = {}
    for channels, blocks in blocks_by_task.items():
        rows.update(zip(channels, describe(np.concatenate(blocks, axis=1)), strict=True))
    return np.concatenate([rows[name] for name in lathe.CHANNELS], dtype="<f4")


class Features:
    def __init__(self, describe):
        self._describe = describe
        self._held = defaultdict(lambda: defaultdict(list))

    def take(self, block):
        """A window, once every channel has a second of samples."""
        if not isinstance(block, m.Block):
            return None
        held = self._held[block.machine]
        held[block.channels].append(block.samples)
        whole = (len(names) for names, each in held.items() if len(each) == lathe.BLOCKS_A_SECOND)
        if sum(whole) < len(lathe.CHANNELS):
            return None
        values = window_values(self._held.pop(block.machine), self._describe)
        load, end_ns = float(values[_LOAD]), block.end_ns
        span, cutting = (block.machine, end_ns, end_ns, end_ns - m.SECOND_NS), load > _CUTTING_N
        return m.Window(*span, "T1", float(cutting), cutting, lathe.COLUMNS, values.tobytes(), load)


class Inference:
    def __init__(self, inputs, network):
        self._steps, self._network = inputs.steps, network
        self._columns = np.array([_NAMES.index(name) for name in inputs.columns])
        self._mean, self._sd = np.array([inputs.scaling.mean, inputs.scaling.sd], np.float32)

    def take(self, window, recent, age_s):
        """The prediction, and the edge's recent rows as bytes."""
        row = ((window.values[self._columns] - self._mean) / self._sd).tobytes()
        recent = recent[len(row) :] + row if recent else row * self._steps
        outputs = self._network(np.frombuffer(recent, np.float32).reshape(1, self._steps, -1))
        forecast = m.Forecast(*[each.item() for each in outputs])
        head, edge = (window.machine, window.seq, window.time_ns), m.Edge("edge", "T1", 0.0, 0)
        return m.Prediction(*head, window, edge, age_s, "turning/1", forecast), recent


def is_cut(record):
    return isinstance(record, m.Window) and record.steady


def advise(prediction, state):
    """The estimate and any events, and the next state: the smoothed end of life, and alarms."""
    age_s, forecast = prediction.age_s, prediction.forecast
    ends_s = [age_s + each for each in (forecast.rul_s, forecast.rul_low_s, forecast.rul_high_s)]
    before_s, raised = state or (ends_s, [])
    ends_s = [old + _SMOOTHING * (new - old) for old, new in zip(before_s, ends_s, strict=True)]
    left_s = m.Interval(*[max(0.0, end_s - age_s) for end_s in ends_s])
    head = prediction.machine, prediction.seq, prediction.time_ns
    records = [m.Estimate(*head, prediction.edge, age_s, "model", left_s)]
    for kind, share in _ALARMS.items():
        if kind not in raised and left_s.low <= share * ends_s[0]:
            raised = [*raised, kind]
            records.append(m.Event(*head, f"edge:{kind}", "plant", kind, "raised", kind))
    return records, (ends_s, raised)
