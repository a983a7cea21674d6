"""From a PyTorch network to an ONNX graph with int8 weights."""

import io
import warnings

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper

OPSET = 17
KEPT_IN_FLOAT = ("windows", "adjacency")  # fixed structure
SMALLEST_QUANTISED = 128  # below this many weights, the scales cost more than is saved


def to_onnx(network: torch.nn.Module, example: torch.Tensor) -> bytes:
    file = io.BytesIO()
    with warnings.catch_warnings():
        # The tracing exporter is deprecated, but needs no further package and is far quicker.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            network.eval(),
            (example,),
            file,  # type: ignore[arg-type]
            dynamo=False,
            opset_version=OPSET,
            # Folding would bake float copies of the weights in. The runtime folds at load.
            do_constant_folding=False,
            input_names=["input"],
            output_names=["output"],
            dynamic_axes={"input": {0: "batch"}, "output": {0: "batch"}},
        )
    model = onnx.load_from_string(file.getvalue())
    _shorten_names(model.graph)
    return bytes(model.SerializeToString())


def quantise(graph: bytes) -> bytes:
    """Store each weight matrix as int8, with scales along its shorter side."""
    model = onnx.load_from_string(graph)
    for tensor in list(model.graph.initializer):
        weights, name = numpy_helper.to_array(tensor), tensor.name
        if weights.ndim != 2 or weights.size < SMALLEST_QUANTISED or name.startswith(KEPT_IN_FLOAT):
            continue
        axis = int(np.argmin(weights.shape))
        scale = np.maximum(np.abs(weights).max(axis=1 - axis), 1e-12) / np.float32(127)
        rounded = np.rint(weights / np.expand_dims(scale, 1 - axis)).astype(np.int8)
        inputs = [f"{name}.int8", f"{name}.scale"]
        model.graph.initializer.remove(tensor)
        model.graph.initializer.extend(map(numpy_helper.from_array, (rounded, scale), inputs))
        model.graph.node.insert(0, helper.make_node("DequantizeLinear", inputs, [name], axis=axis))
    onnx.checker.check_model(model)
    return bytes(model.SerializeToString())


def _shorten_names(graph: onnx.GraphProto) -> None:
    """The exporter's long names would be a third of the int8 file."""
    made = (name for node in graph.node for name in node.output if name not in ("", "output"))
    short = {name: f"t{index}" for index, name in enumerate(made)}
    for node in graph.node:
        node.name = ""
        node.input[:] = [short.get(name, name) for name in node.input]
        node.output[:] = [short.get(name, name) for name in node.output]
