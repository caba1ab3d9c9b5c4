"""Makes up a machine's past, stamped by the real inference stage, for the history to keep."""

from datetime import UTC, datetime

import numpy as np

from edgelife import messages as m
from edgelife.columns import pack_columns
from edgelife.plant import Plant
from edgelife_inference.stage import InferenceStage

COLUMNS = pack_columns([(["F"], ["rms", "max"])])
START = datetime(2026, 3, 2, 8, tzinfo=UTC)


def plant_in(folder, tools=None, **settings):
    tools = tools or {"T1": {"type": "rougher", "limit": "250um", "model": "rougher"}, "T2": {}}
    document = {"machines": {"lathe": {"tools": tools}}} | settings
    return Plant.model_validate(document, context={"folder": folder})


class Past:
    """Each call adds to `records`."""

    def __init__(self, plant, start=START, machine="lathe"):
        self.records = []
        self._plant, self._machine, self._seq = plant, machine, 0
        self.go_to(start)
        self.lose_state()

    def go_to(self, moment):
        self.now_ns = round(moment.timestamp() * m.SECOND_NS)

    def lose_state(self):
        self._stage = InferenceStage(self._plant, {})

    def cut(self, windows, tool="T1", force=lambda row: row, each_s=1, **fields):
        for row in range(windows):
            start_ns, self.now_ns = self.now_ns, self.now_ns + each_s * m.SECOND_NS
            data = np.array([force(row), 2 * force(row)], "<f4").tobytes()
            self.observe(
                m.Window(*self._head(), start_ns, tool, each_s, True, COLUMNS, data, **fields)
            )

    def observe(self, record):
        (stamped,) = self._stage.process([record])
        self.records.append(stamped)
        return stamped

    def end_pass(self, shape, waveform):
        self.observe(m.Pass(*self._head(), self.now_ns, "T1", shape, waveform.tobytes()))

    def change(self, edge_id, reason="worn", tool="T1", ago_s=None):
        at_ns = None if ago_s is None else self.now_ns - ago_s * m.SECOND_NS
        return self.observe(m.NewEdge(*self._head(), edge_id, "op", tool, reason, at_ns))

    def undo(self, tool="T1"):
        return self.observe(m.Undo(*self._head(), f"undo{self._seq}", "op", tool))

    def inspect(self, *flutes_um, tool="T1", removed=False, **fields):
        head = self._head()
        return self.observe(
            m.Inspection(*head, f"i{self._seq}", "op", tool, flutes_um, None, removed, **fields)
        )

    def command(self, kind, **fields):
        head = self._head()
        return self.observe(kind(*head, f"c{self._seq}", "op", **fields))

    def estimate(self, left_s, change_in_s=None):
        """Of the edge that last cut."""
        last = self._last_prediction()
        left, change_in = (
            None if s is None else m.Interval(s, s * 0.8, s * 1.2) for s in (left_s, change_in_s)
        )
        self.records.append(
            m.Estimate(*self._caused(), last.edge, last.age_s, "count", left, change_in_s=change_in)
        )

    def alarm(self, kind="change_now", action="raised", message="Change it.", **fields):
        last = self._last_prediction()
        alarm = f"{last.edge.id}/{kind}"
        about = {"tool": last.edge.tool, "edge": last.edge.id, "age_s": last.age_s, "alarm": alarm}
        names = f"{alarm}/{action}", self._plant.name, kind, action, message
        self.records.append(m.Event(*self._caused(), *names, **about | fields))
        return self.records[-1]

    def _last_prediction(self):
        return next(each for each in reversed(self.records) if isinstance(each, m.Prediction))

    def _caused(self):
        """As rul numbers what it says: by the record before."""
        return self._machine, self.records[-1].seq + 1, self.now_ns

    def _head(self):
        self._seq += 1
        return self._machine, self._seq, self.now_ns
