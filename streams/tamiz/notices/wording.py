"""What notices say. Whatever a user chose, a chat's name included, is made harmless first."""

import re
from collections.abc import Iterable
from urllib.parse import urlencode

from tamiz.languages import LABEL_NAMES, UNASSIGNED_NAME, translations

_LONGEST_NAME, LONGEST_QUOTE = 80, 300

# Slack, Mattermost, Rocket.Chat, Discord and mail readers each have their own markup, and no one
# way of escaping serves them all. None of them acts on these signs' full-width forms.
_LOOK_ALIKES = {ord(sign): ord(sign) + 0xFEE0 for sign in "@<>&`*_~[]#|\\:/$^{}!"}
_CONTROLS = re.compile("[\\s\0-\x1f\x7f-\x9f\u200e\u200f\u202a-\u202e\u2066-\u2069]+")
_OF_A_HOST = re.compile(r"(?<=\w)[.。．｡](?=\w)")
_ENCODED_WORD = re.compile(r"=(?=\?)")


def harmless(text: str, longest: int = _LONGEST_NAME) -> str:
    """On one line, and unable to mention anyone, link anywhere or become markup."""
    line = _CONTROLS.sub(" ", text[: 4 * longest]).strip()
    line = line if len(line) <= longest else line[:longest] + "…"
    return _ENCODED_WORD.sub("＝", _OF_A_HOST.sub("·", line)).translate(_LOOK_ALIKES)


def place(language: str, community: str, chat: str = "") -> str:
    name = harmless(community) if community else translations(language).gettext(UNASSIGNED_NAME)
    return f"«{name}» › «{harmless(chat)}»" if chat else f"«{name}»"


def label_list(language: str, labels: Iterable[str]) -> str:
    return ", ".join(translations(language).gettext(LABEL_NAMES[label]) for label in labels)


def case_link(address: str, case: int) -> str:
    return f"{address}/cases/{case}"


def queue_link(address: str, **view: str) -> str:
    return f"{address}/?{urlencode(view)}" if view else f"{address}/"
