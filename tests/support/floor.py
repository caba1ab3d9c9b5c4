"""Hand-made windows and tiny models, and the two deciding stages with no host around them."""

import time
from itertools import product

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from edgelife.bundle import Bundle, Manifest
from edgelife.columns import pack_columns
from edgelife.inputs import RowInputs, Scaling
from edgelife.messages import SECOND_NS, Activate, Estimate, Event, NewEdge, Status, Window
from edgelife.plant import Plant
from edgelife.prior import Prior
from edgelife_inference.models.model import Model
from edgelife_inference.stage import InferenceStage
from edgelife_rul.stage import RulStage

COLUMNS = pack_columns([(["force", "sound"], ["rms"])])


class Lathe:
    """Makes one machine's records, a second apart and numbered."""

    def __init__(self, name="lathe", start_ns=None):
        self.name = name
        self.now_ns = time.time_ns() - 3600 * SECOND_NS if start_ns is None else start_ns
        self.seq = self.commands = 0

    def window(self, load=100.0, tool="T1", cut_s=1.0, **fields):
        self.seq += 1
        self.now_ns += SECOND_NS
        data = np.array([np.nan if load is None else load, 1.0], "<f4").tobytes()
        fields = {"steady": cut_s == 1, "columns": COLUMNS, "data": data, "load": load} | fields
        start_ns = self.now_ns - SECOND_NS
        return Window(self.name, self.seq, self.now_ns, start_ns, tool, cut_s, **fields)

    def cut(self, seconds, load=100.0, tool="T1", **fields):
        return [self.window(load, tool, **fields) for _ in range(seconds)]

    def air(self, seconds, tool="T1", **fields):
        return [self.window(0.0, tool, 0.0, **fields) for _ in range(seconds)]

    def command(self, kind, by="Ana", **fields):
        self.commands += 1
        return kind(self.name, 0, self.now_ns, f"{self.name}-{self.commands}", by, **fields)

    def new_edge(self, tool="T1", reason="worn", **fields):
        return self.command(NewEdge, tool=tool, reason=reason, **fields)


def force_model(column="force_rms", steps=1, worn_force=200.0, limit_um=250.0, **manifest):
    """Says that an edge has a second left for each newton below `worn_force`, over its steps."""
    inputs = RowInputs((column,), steps, Scaling((150.0,), (50.0,), (-2.0,), (2.0,)))
    constants = {"slope": -50.0, "level": worn_force - 150.0, "low": 0.8, "high": 1.2}
    nodes = [
        helper.make_node("ReduceMean", ["recent"], ["force"], axes=[1, 2], keepdims=0),
        helper.make_node("Mul", ["force", "slope"], ["used"]),
        helper.make_node("Add", ["used", "level"], ["left"]),
        helper.make_node("Relu", ["left"], ["rul_s"]),
        helper.make_node("Mul", ["rul_s", "low"], ["rul_low_s"]),
        helper.make_node("Mul", ["rul_s", "high"], ["rul_high_s"]),
    ]
    left_s = np.full(2, worn_force - 150.0, np.float32)
    outputs = {"rul_s": left_s, "rul_low_s": 0.8 * left_s, "rul_high_s": 1.2 * left_s}
    graph = helper.make_graph(
        nodes,
        "force",
        [helper.make_tensor_value_info("recent", TensorProto.FLOAT, ["batch", steps, 1])],
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch"]) for name in outputs],
        [numpy_helper.from_array(np.float32(value), name) for name, value in constants.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
    described = Manifest(model="force", prior=Prior(limit_um, 100, 0.3), inputs=inputs, **manifest)
    return Bundle(described, model.SerializeToString(), inputs.typical(2) | outputs)


def loaded(bundles):
    return {label: Model(bundle) for label, bundle in bundles.items()}


def inference_with(plant, bundles):
    """A stage whose machines' logs have begun by activating version 1 of each name."""
    stage = InferenceStage(plant, loaded(bundles))
    names = [label.removesuffix("/1") for label in bundles if label.endswith("/1")]
    for machine, name in product(plant.machines, names):
        stage.process([Activate(machine, 0, 0, f"first {name}", "registry", name, "1")])
    return stage


class Floor:
    """Inference and rul for machines that all have these settings."""

    def __init__(self, settings=None, bundles=None, machines=("lathe",)):
        settings = settings or {"tools": {"T1": {"life": "100s"}}}
        self.plant = Plant.model_validate({"machines": dict.fromkeys(machines, settings)})
        self.bundles = bundles or {}
        self.predictions, self.outputs = [], []
        self.stages = self._new_stages()

    def feed(self, *records):
        flat = [each for part in records for each in (part if isinstance(part, list) else [part])]
        predictions = self.stages[0].process(flat)
        self.predictions += predictions
        self.outputs += self.stages[1].process(predictions)
        return self

    def restart(self):
        old, self.stages = self.stages, self._new_stages()
        for before, after in zip(old, self.stages, strict=True):
            for machine in self.plant.machines:
                after.restore(machine, before.snapshot(machine))

    @property
    def estimates(self):
        return [each for each in self.outputs if isinstance(each, Estimate)]

    @property
    def events(self):
        return [each for each in self.outputs if isinstance(each, Event)]

    @property
    def status(self):
        return next(each for each in reversed(self.outputs) if isinstance(each, Status))

    def estimate(self, tool="T1"):
        return next(each for each in self.status.estimates if each.edge.tool == tool)

    @property
    def refusal(self):
        return self.status.receipts[-1].refusal

    @property
    def stories(self):
        """The last of each edge that was not undone, by its id."""
        told = [story for each in self.predictions for story in getattr(each, "stories", ())]
        latest = {story.edge.id: story for story in told}
        return {edge: story for edge, story in latest.items() if not story.edge.undone}

    def raised(self):
        return [each.kind for each in self.events if each.action == "raised"]

    def _new_stages(self):
        return inference_with(self.plant, self.bundles), RulStage(self.plant)
