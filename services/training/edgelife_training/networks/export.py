"""Turns a trained committee into an ONNX graph."""

import logging
import warnings

import onnx
import onnxscript.optimizer
import torch
from onnx import numpy_helper

from edgelife.inputs import Feed
from edgelife_training.networks.committee import Committee

_MOST_KEPT = 16
_graphs: dict[str, bytes] = {}
"""By architecture. Exporting one takes longer than training it, and an evaluation trains many."""


def export(committee: Committee, feed: Feed) -> bytes:
    """Whatever differs between two committees of one architecture must be in their state."""
    example = torch.from_numpy(feed[committee.lesson.input_name][[0, -1]])
    state = committee.state_dict()
    shapes = [example.shape, *(each.shape for each in state.values())]
    architecture = repr((committee, committee.tuning, committee.output_names, shapes))
    if architecture not in _graphs:
        if len(_graphs) == _MOST_KEPT:
            del _graphs[next(iter(_graphs))]
        _graphs[architecture] = _unoptimised(committee, example)
    model = onnx.load_from_string(_graphs[architecture])
    for weights in model.graph.initializer:
        if weights.name in state:
            weights.CopyFrom(numpy_helper.from_array(state[weights.name].numpy(), weights.name))
    model = onnxscript.optimizer.optimize(model)
    for node in model.graph.node:
        del node.metadata_props[:]  # stack traces, with the paths of the computer that trained it
    return bytes(model.SerializeToString())


def _unoptimised(committee: Committee, example: torch.Tensor) -> bytes:
    # Sealing tests what the exporter's warnings are about.
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            committee,
            (example,),
            input_names=[committee.lesson.input_name],
            output_names=list(committee.output_names),
            dynamic_shapes=({0: torch.export.Dim("batch")},),
            optimize=False,
            verbose=False,
        )
    assert program is not None
    return bytes(program.model_proto.SerializeToString())
