"""From a torch network to ONNX, checked against the network."""

import io
import logging
import tempfile
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from bhava.audio.samples import Floats
from bhava.errors import ModelError
from bhava.features.frontend import FrontEnd
from bhava.inference.model import reference_signal
from bhava.runtime import open_session


class _AsTuple(nn.Module):
    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        return tuple(self.network(*inputs).values())


def probe_batches(front_end: FrontEnd) -> list[Floats]:
    """Feature batches of several lengths and sizes. Some exports fail only at a length they never saw."""
    random = np.random.default_rng(0)

    def features(seconds: float) -> Floats:
        tone = np.resize(reference_signal(front_end.rate), round(seconds * front_end.rate))
        return front_end.extract(tone + random.normal(0, 0.02, len(tone)).astype(np.float32))

    return [
        np.stack([features(seconds) for _ in range(size)])
        for seconds, size in ((1.0, 2), (0.1, 1), (2.31, 1), (0.63, 3))
    ]


def export_network(network: nn.Module, front_end: FrontEnd, *, voice: int | None = None) -> bytes:
    """The network takes `features`, and a `voice` of that width if given, and returns its outputs by name."""
    batches = [{"features": batch} for batch in probe_batches(front_end)]
    if voice:
        batches = [
            batch | {"voice": np.full((len(batch["features"]), voice), 0.01, np.float32)} for batch in batches
        ]
    network = network.cpu().eval()
    with torch.no_grad():
        expected = [network(*map(torch.from_numpy, batch.values())) for batch in batches]
    axes = {name: {0: "batch"} for name in [*batches[0], *expected[0]]}
    if batches[0]["features"].shape[1] != batches[1]["features"].shape[1]:
        axes["features"][1] = "frames"
    for name, output in expected[0].items():
        if name not in ("logits", "embedding"):
            axes[name] |= {axis: f"{name}:{axis}" for axis in range(1, output.dim())}
    graph = io.BytesIO()
    with (
        warnings.catch_warnings(action="ignore"),
        torch.no_grad(),
    ):  # the tracer's guesses; the check is below
        torch.onnx.export(
            _AsTuple(network).eval(),
            tuple(map(torch.from_numpy, batches[0].values())),
            graph,  # type: ignore[arg-type]
            input_names=list(batches[0]),
            output_names=list(expected[0]),
            dynamic_axes=axes,
            opset_version=20,
            dynamo=False,  # the newer exporter fixes an LSTM's length
        )
    check_graph(
        graph.getvalue(),
        batches,
        [{name: value.detach().numpy() for name, value in outputs.items()} for outputs in expected],
    )
    return graph.getvalue()


def check_graph(
    graph: bytes,
    batches: Sequence[dict[str, Floats]],
    expected: Sequence[dict[str, Floats]],
    tolerance: float = 2e-3,
) -> None:
    """Fail unless the graph gives the expected outputs, within a part of their size."""
    session = open_session(graph)
    for inputs, outputs in zip(batches, expected, strict=True):
        for (name, wanted), actual in zip(outputs.items(), session.run(list(outputs), inputs), strict=True):
            limit = tolerance * (float(np.linalg.norm(wanted)) + 0.1)
            if actual.shape != wanted.shape or not np.linalg.norm(actual - wanted) <= limit:
                shape = inputs["features"].shape
                raise ModelError(
                    f"The exported model's `{name}` differs from the trained one's at shape {shape}."
                )


def quantise(graph: bytes, front_end: FrontEnd, *, check: str, keep: Callable[[str], bool]) -> bytes:
    """Matrix products in int8, but for the nodes that `keep` names. The output `check` must stay close."""
    from onnxruntime.quantization import QuantType, quantize_dynamic

    model = onnx.load_from_string(graph)
    logging.disable(logging.WARNING)  # it advises a pre-processing step that is for static quantisation
    try:
        with tempfile.TemporaryDirectory() as folder:
            quantize_dynamic(
                model,
                path := Path(folder, "int8.onnx"),
                op_types_to_quantize=["MatMul"],
                nodes_to_exclude=[node.name for node in model.graph.node if keep(node.name)],
                weight_type=QuantType.QInt8,
                per_channel=True,
                reduce_range=True,  # 8-bit weights overflow on processors without VNNI
            )
            small = path.read_bytes()
    finally:
        logging.disable(logging.NOTSET)
    exact = open_session(graph)
    extra = {given.name: np.zeros((1, given.shape[-1]), np.float32) for given in exact.get_inputs()[1:]}
    batches = [{"features": batch} | extra for batch in probe_batches(front_end) if len(batch) == 1]
    check_graph(small, batches, [{check: exact.run([check], batch)[0]} for batch in batches], tolerance=0.3)
    return small


def with_weights(graph: bytes, weights: dict[str, Floats]) -> bytes:
    """The graph with some parameters, named as in the network, replaced."""
    model = onnx.load_from_string(graph)
    stored = {tensor.name: tensor for tensor in model.graph.initializer}
    for name, values in weights.items():
        tensor = stored[f"network.{name}"]
        tensor.CopyFrom(
            onnx.numpy_helper.from_array(values.astype(np.float32).reshape(tensor.dims), tensor.name)
        )
    changed: bytes = model.SerializeToString()
    return changed
