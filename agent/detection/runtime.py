"""The one place that imports onnxruntime."""

import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

# The Linux wheel reports to its makers unless this is set before it is imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime  # noqa: TID251


class Network:
    """An ONNX graph with one input and one output, run on one CPU thread."""

    def __init__(self, graph: bytes) -> None:
        options = onnxruntime.SessionOptions()
        # Idle worker threads spin, which costs far more than these small graphs do.
        options.intra_op_num_threads = 1
        options.inter_op_num_threads = 1
        # An arena and a plan for each batch size would cost more memory than the weights do.
        options.enable_cpu_mem_arena = options.enable_mem_pattern = False
        # Expand the int8 weights once, at load. The runtime's fused int8 kernels would round
        # the activations too, and make a verdict depend on the rest of its batch.
        options.add_session_config_entry("session.disable_quant_qdq", "1")
        self._session = onnxruntime.InferenceSession(
            graph, options, providers=["CPUExecutionProvider"]
        )

    def __call__(self, batch: NDArray[Any]) -> NDArray[np.float32]:
        output: NDArray[np.float32] = self._session.run(["output"], {"input": batch})[0]
        return output
