"""What communities' policies add to scoring a batch."""

from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from measuring import heated_chat, one_core, seconds
from tamiz import Detector
from tamiz.events.flag import decide
from tamiz.events.policy import Policy

_COMMUNITIES, _WORDS = 100, 50


def policies(detector: Detector, corpora: Path) -> None:
    texts = heated_chat(corpora, detector)[:5_000]
    names = [f"school-{number}" for number in range(_COMMUNITIES)]
    messages = [
        {"id": str(at), "text": text, "community": names[at % _COMMUNITIES], "revision": 1}
        for at, text in enumerate(texts)
    ]
    words = tuple(f"zam{chr(97 + n % 26)}{chr(97 + n // 26)}ño" for n in range(_WORDS))
    kinds = {
        "a sensitivity": {"sensitivity": "low"},
        "both lists of words": {"flagged_words": words, "allowed_words": ("idiota", "puta")},
        "swearing and topics": {
            "flag_swearing": True,
            "topics": ("distress",),
            "has_counsellor": True,
        },
    }
    in_force = {"none": {}} | {
        kind: {name: Policy(community=name, version=1, **own) for name in names}
        for kind, own in kinds.items()
    }

    def batch(own: dict[str, Policy]) -> None:
        decide(messages, detector.score_many(texts), own, detector, datetime.now(UTC))

    with one_core():
        times = seconds(*(partial(batch, own) for own in in_force.values()))
    for kind, taken in zip(in_force, times, strict=True):
        print(f"policies, {kind}: {len(texts) / taken:,.0f}/s")
