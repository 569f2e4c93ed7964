"""The fine-tuned network as an int8 ONNX graph for one unpadded window.

The graph is written out here, in ONNX Runtime's fused operators. A traced one has several times the
nodes, and whether they get fused changes with each release of the libraries.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from onnxruntime.quantization import QuantType, quantize_dynamic

from tamiz.lab.teacher.network import Network

_FUSED = "com.microsoft"
_OPSET, _IR_VERSION = 17, 8


class _Graph:
    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

    def __call__(self, operator: str, *inputs: Any, name: str = "", **attributes: Any) -> str:
        """Add a node, and return the name of its output. An input is such a name, or an array."""
        name = name or f"node{len(self.nodes)}"
        names = [part if isinstance(part, str) else self._constant(part) for part in inputs]
        self.nodes.append(helper.make_node(operator, names, [name], name, **attributes))
        return name

    def _constant(self, values: Any) -> str:
        array = values.detach().numpy() if torch.is_tensor(values) else np.asarray(values)
        self.constants.append(numpy_helper.from_array(array, f"constant{len(self.constants)}"))
        return self.constants[-1].name


def export(network: Network) -> bytes:
    add = _Graph()
    states = _embed(add, network.encoder.embeddings)
    for layer in network.encoder.encoder.layer:
        states = _encode(add, layer, states)
    states = add("Squeeze", states, [0])
    # Gemm is left in full precision.
    verdict, marker = network.verdict, network.marker
    logits = add("Gemm", add("ReduceMean", states, axes=[0]), verdict.weight.T, verdict.bias)
    add("Squeeze", logits, [0], name="logits")
    add("Squeeze", add("Gemm", states, marker.weight.T, marker.bias), [1], name="marks")

    inputs = [_tensor(name, TensorProto.INT64, "pieces") for name in ("ids", "classes")]
    sizes: dict[str, int | str] = {"logits": verdict.out_features, "marks": "pieces"}
    outputs = [_tensor(name, TensorProto.FLOAT, size) for name, size in sizes.items()]
    model = helper.make_model(
        helper.make_graph(add.nodes, "second_opinion", inputs, outputs, add.constants),
        opset_imports=[helper.make_opsetid("", _OPSET), helper.make_opsetid(_FUSED, 1)],
        ir_version=_IR_VERSION,
    )
    with TemporaryDirectory() as folder, _without_advice():
        quantize_dynamic(
            model,
            path := Path(folder, "int8.onnx"),
            ["MatMul", "Attention"],
            per_channel=True,
            reduce_range=True,  # or sums saturate on processors without VNNI
            weight_type=QuantType.QInt8,
            extra_options={"DefaultTensorType": TensorProto.FLOAT},
        )
        return path.read_bytes()


@contextmanager
def _without_advice() -> Iterator[None]:
    """The quantiser tells the root logger to optimise the graph, which is already done."""
    logging.disable(logging.WARNING)
    try:
        yield
    finally:
        logging.disable(logging.NOTSET)


def _tensor(name: str, kind: int, size: int | str) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, kind, [size])


def _embed(add: _Graph, embeddings: Any) -> str:
    table = embeddings.word_embeddings.weight.detach()
    scales = table.abs().amax(1, keepdim=True).clamp(min=1e-9) / 127
    rows = add("Gather", (table / scales).round().to(torch.int8), "ids")
    pieces = add("Mul", add("Cast", rows, to=TensorProto.FLOAT), add("Gather", scales, "ids"))
    first = getattr(embeddings, "padding_idx", -1) + 1  # RoBERTa counts places from there.
    places = add("Slice", embeddings.position_embeddings.weight[first:], [0], add("Shape", "ids"))
    classes = add("Gather", embeddings.token_type_embeddings.weight, "classes")
    summed = add("Unsqueeze", add("Sum", pieces, places, classes), [0])
    return _normalise(add, embeddings.LayerNorm, summed)


def _normalise(add: _Graph, norm: Any, states: str) -> str:
    return add("LayerNormalization", states, norm.weight, norm.bias, epsilon=norm.eps)


def _encode(add: _Graph, layer: Any, states: str) -> str:
    def project(part: Any, inputs: str, skipped: str) -> str:
        product = add("Add", add("MatMul", inputs, part.dense.weight.T), part.dense.bias)
        # Sum, because Add would be fused into SkipLayerNormalization, which is three times slower.
        return _normalise(add, part.LayerNorm, add("Sum", product, skipped))

    attention, widen = layer.attention.self, layer.intermediate.dense
    parts = attention.query, attention.key, attention.value
    weights, bias = torch.cat([p.weight for p in parts]).T, torch.cat([p.bias for p in parts])
    heads = attention.num_attention_heads
    attended = add("Attention", states, weights, bias, domain=_FUSED, num_heads=heads)
    states = project(layer.attention.output, attended, states)
    wide = add("BiasGelu", add("MatMul", states, widen.weight.T), widen.bias, domain=_FUSED)
    return project(layer.output, wide, states)
