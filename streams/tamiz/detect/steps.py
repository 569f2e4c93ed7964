"""From a bundle's description of a step to the thing that runs it."""

from typing import Any

from tamiz.detect.bundle import Bundle, Step
from tamiz.detect.heads import Choice, Linear
from tamiz.detect.trees import Forest, Trees
from tamiz.errors import BundleError
from tamiz.features.featurisers import KINDS, featuriser
from tamiz.features.vocabularies import PIECES, TERMS, VOCABULARY_FILE, Pieces, Terms

LINEAR, TREES, ONNX, CHOICE = "linear", "trees", "onnx", "choice"
READS_PASSAGES = (TERMS, PIECES)


def is_gated(step: Step) -> bool:
    return step.kind == ONNX and "most" in step.options


def built(step: Step, bundle: Bundle, threads: int | None) -> Any:
    """Raises KeyError, TypeError or ValueError if its options, arrays or files are wrong."""
    if step.kind in KINDS:
        return featuriser(step.kind, step.options, bundle.manifest.classes)
    settings: dict[str, Any] = step.options | bundle.arrays_of(step.name)
    if step.kind in READS_PASSAGES:
        vocabulary = bundle.files[f"{step.name}.{VOCABULARY_FILE}"]
        return Terms(vocabulary, **settings) if step.kind == TERMS else Pieces(vocabulary)
    if step.kind == ONNX:
        return _network(step, bundle, threads)
    heads: dict[str, Any] = {
        LINEAR: Linear,
        TREES: Forest if step.options else Trees,
        CHOICE: Choice,
    }
    if step.kind not in heads:
        raise BundleError(
            f"The model {bundle.manifest.name} has a step of kind {step.kind!r}, which this "
            "tamiz lacks. Upgrade tamiz."
        )
    return heads[step.kind](**settings)


def _network(step: Step, bundle: Bundle, threads: int | None) -> Any:
    # ONNX Runtime is slow to import.
    from tamiz.detect.graph import GRAPH_FILE, Graph
    from tamiz.detect.network import Network
    from tamiz.detect.second_opinion import SecondOpinion, Transformer

    graph = bundle.files[f"{step.name}.{GRAPH_FILE}"]
    if not is_gated(step):
        return Network(Graph(graph, threads), **step.options)
    vocabulary = bundle.files[f"{step.name}.{VOCABULARY_FILE}"]
    return SecondOpinion(Transformer(graph, vocabulary, threads), **step.options)
