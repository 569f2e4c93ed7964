"""How a recipe writes a network's layers: a name and its numbers, as in «conv 250 3»."""

from tamiz.errors import suggest

ANY, SEQUENCE, POOLING = range(3)  # what a layer reads; pooling makes a vector of a sequence

# What each reads, and what its numbers are.
LAYERS: dict[str, tuple[int, list[str]]] = {
    "dropout": (ANY, ["share"]),
    "dense": (ANY, ["units"]),
    "conv": (SEQUENCE, ["filters", "size"]),
    "pool": (SEQUENCE, ["size"]),
    **dict.fromkeys(["lstm", "gru", "bilstm", "bigru", "context"], (SEQUENCE, ["units"])),
    "rationale": (SEQUENCE, ["units", "share"]),
    **dict.fromkeys(["sum", "mean", "max", "last", "attention"], (POOLING, [])),
}
_LARGEST = 4096


def parsed(layer: str) -> tuple[str, list[float]]:
    name, *written = layer.split() or [""]
    if name not in LAYERS:
        raise ValueError(f"no layer is a {name!r}. {suggest(name, LAYERS)}")
    wanted = LAYERS[name][1]
    try:
        numbers = [
            float(text) if meaning == "share" else int(text)
            for text, meaning in zip(written, wanted, strict=True)
        ]
    except ValueError:
        numbers = [-1]
    if not all(0 < n < (1 if isinstance(n, float) else _LARGEST + 1) for n in numbers):
        form = " ".join([name, *map(str.upper, wanted)])
        raise ValueError(
            f"write {layer!r} as {form!r}, with sizes up to {_LARGEST} and shares under 1"
        )
    return name, numbers


def checked_layers(layers: list[str]) -> list[str]:
    is_pooled = False
    for at, (name, _) in enumerate(map(parsed, layers)):
        if is_pooled and LAYERS[name][0] in (SEQUENCE, POOLING):
            raise ValueError(f"{name} reads a sequence, and an earlier layer has pooled it")
        if name == "rationale" and at:
            raise ValueError("a rationale chooses among the terms, so it comes first")
        is_pooled |= LAYERS[name][0] == POOLING
    return layers
