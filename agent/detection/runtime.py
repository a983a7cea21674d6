"""The one place that imports onnxruntime."""

import os
from array import array
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

ROWS_AT_ONCE = 128  # so that a graph's workings stay in the processor's cache


class Network:
    """An ONNX graph with one input and one output, run on one CPU thread."""

    def __init__(self, graph: bytes) -> None:
        self._session = _session(graph)

    def __call__(self, batch: NDArray[Any]) -> NDArray[np.float32]:
        parts = (batch[row : row + ROWS_AT_ONCE] for row in range(0, len(batch), ROWS_AT_ONCE))
        return np.concatenate([self._session.run(["output"], {"input": p})[0] for p in parts])


class RowNetwork:
    """The same for one row of integers at a time. With shapes and buffers fixed, it takes a
    fifth less time."""

    def __init__(self, graph: bytes) -> None:
        self._session = _session(graph, rows=1)
        self._input = np.zeros(self._session.get_inputs()[0].shape, np.int64)
        self._output = np.zeros(self._session.get_outputs()[0].shape, np.float32)
        self._binding = self._session.io_binding()
        shared = _runtime().OrtValue.ortvalue_from_numpy
        self._binding.bind_ortvalue_input("input", shared(self._input))
        self._binding.bind_ortvalue_output("output", shared(self._output))

    def __call__(self, row: Sequence[int]) -> Sequence[float]:
        self._input[0] = row
        self._session.run_with_iobinding(self._binding)
        return array("f", self._output.tobytes())


def _runtime() -> Any:
    """Only when there is a model, as it takes 17 MiB."""
    # The Linux wheel reports to its makers unless this is set before it is imported.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime  # noqa: TID251

    return onnxruntime


def _session(graph: bytes, rows: int | None = None) -> Any:
    options = _runtime().SessionOptions()
    if rows:
        options.add_free_dimension_override_by_name("batch", rows)
    # Idle worker threads spin, which costs far more than these small graphs do.
    options.intra_op_num_threads = 1
    options.inter_op_num_threads = 1
    # An arena and a plan for each batch size would cost more memory than the weights do.
    options.enable_cpu_mem_arena = options.enable_mem_pattern = False
    # Expand the int8 weights once, at load. The runtime's fused int8 kernels would round
    # the activations too, and make a verdict depend on the rest of its batch.
    options.add_session_config_entry("session.disable_quant_qdq", "1")
    session = _runtime().InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    session.disable_fallback()
    session._model_bytes = None  # kept only to fall back on another provider
    return session
