"""A model whose answer shows what it was fed."""

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from edgelife.bundle import Bundle, Manifest
from edgelife.inputs import RowInputs, Scaling
from edgelife.prior import Prior

_OUTPUTS = ("rul_s", "rul_low_s", "rul_high_s")


def sum_model(*columns, rises=0.0, **manifest):
    """Says that an edge has 100 s left, less the sum of these columns.

    In its sample, each column has risen by so much since the edge was fresh.
    """
    scaling = Scaling(*((value,) * len(columns) for value in (0.0, 1.0, -100.0, 100.0)))
    inputs = RowInputs(columns, 1, scaling)
    graph = helper.make_graph(
        [
            helper.make_node("ReduceSum", ["recent", "axes"], ["sum"], keepdims=0),
            *(helper.make_node("Sub", ["new", "sum"], [name]) for name in _OUTPUTS),
        ],
        "sum",
        [helper.make_tensor_value_info("recent", TensorProto.FLOAT, ["batch", 1, len(columns)])],
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch"]) for name in _OUTPUTS],
        [
            numpy_helper.from_array(np.float32(100), "new"),
            numpy_helper.from_array(np.array([1, 2]), "axes"),
        ],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
    described = Manifest(model="sum", prior=Prior(250, 100, 0.3), inputs=inputs, **manifest)
    sample = inputs.typical(2)
    sample["recent"] += np.float32(rises)
    sample |= dict.fromkeys(_OUTPUTS, 100 - sample["recent"].sum(axis=(1, 2)))
    return Bundle(described, model.SerializeToString(), sample)
