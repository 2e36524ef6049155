"""ONNX Runtime, set up once: no telemetry, and one thread a call."""

import os
from typing import TypeAlias

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read when the library is imported

import onnxruntime

Session: TypeAlias = onnxruntime.InferenceSession


def open_session(graph: bytes, weights: dict[str, object] | None = None) -> Session:
    """Load a graph. `weights` are arrays for the initialisers that the graph leaves out."""
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    # Calls side by side use the cores better than one call spread over them.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_mem_pattern = False  # a pattern is kept for every input length seen
    options.log_severity_level = 4
    if weights:
        values = [onnxruntime.OrtValue.ortvalue_from_numpy(array) for array in weights.values()]
        options.add_external_initializers(list(weights), values)
    return Session(graph, options, providers=["CPUExecutionProvider"], enable_fallback=False)
