"""Tiny model folders whose right explanations are known: "loud" is whatever has energy."""

import numpy as np
import onnx.parser

from bhava.features.frontend import FrontEnd
from bhava.features.kinds import Waveform
from bhava.inference.folder import Calibration, Spec
from bhava.inference.model import Model

RATE, STEP = 16_000, 0.02
LABELS = ["loud", "soft", "other"]

_GRAPH = """
<ir_version: 9, opset_import: ["" : 18]>
toy (float[1, samples, 1] features) => (float[1, 3] logits {outputs})
<float[1, 1, 3] gains = {{40, 0, 10}}, float[1, 1, 3] bias = {{-1, 0, -1}},
 float[3] levels = {{0.5, 0.3, 0.2}}, float floor = {{0.00001}},
 int64[1] zero = {{0}}, int64[1] one = {{1}}, int64[1] two = {{2}}>
{{
    across = Transpose <perm = [0, 2, 1]> (features)
    sizes = Abs (across)
    pooled = AveragePool <kernel_shape = [320], strides = [320]> (sizes)
    energy = Transpose <perm = [0, 2, 1]> (pooled)
    scaled = Mul (energy, gains)
    terms = Add (scaled, bias)
    logits = ReduceMean <keepdims = 0> (terms, one)
    size = Size (energy)
    count = Cast <to = 1> (size)
    frame_logits = Div (terms, count)
    raised = Add (pooled, floor)
    logs = Log (raised)
    focus = Softmax (logs)
    temporal = Squeeze (focus, one)
    away = Neg (logs)
    astray = Softmax (away)
    gates = Concat <axis = 1> (focus, astray)
    nothing = Sub (energy, energy)
    rows = Unsqueeze (gates, two)
    heads = Add (rows, nothing)
    vector = Unsqueeze (levels, zero)
    wrong = Squeeze (astray, one)
}}
"""
# What each output is inside the graph, and its shape.
_OUTPUTS = {
    "frame_logits": ("frame_logits", "1, frames, 3"),
    "attention.time": ("temporal", "1, frames"),
    "attention.astray": ("wrong", "1, frames"),
    "attention.gates": ("gates", "1, 2, frames"),
    "attention.self": ("heads", "1, 2, frames, frames"),
    "attention.levels": ("vector", "1, 3"),
}


def toy_model(*outputs, labels=LABELS, **front_end):
    """Head or row 0 of its attention follows the energy, and 1, like `attention.astray`, shuns it."""
    declared = "".join(f", float[{_OUTPUTS[name][1]}] {_OUTPUTS[name][0]}" for name in outputs)
    graph = onnx.parser.parse_model(_GRAPH.format(outputs=declared))
    for output, name in zip(graph.graph.output[1:], outputs, strict=True):
        if output.name != name:
            graph.graph.node.append(onnx.helper.make_node("Identity", [output.name], [name]))
            output.name = name
    spec = Spec(
        name="toy",
        labels=list(labels),
        front_end=FrontEnd(Waveform(), gain="none", **front_end),
        calibration=Calibration(temperature=2.0),
        frame_steps={name: STEP for name in outputs if name != "attention.levels"},
    )
    return Model(spec, graph.SerializeToString())


def burst(seconds=3.0, start=1.0, end=1.6):
    """Soft noise with one loud stretch."""
    time = np.arange(round(seconds * RATE)) / RATE
    noise = np.random.default_rng(0).uniform(-1, 1, len(time))
    return (noise * np.where((time >= start) & (time < end), 0.8, 0.04)).astype(np.float32)
