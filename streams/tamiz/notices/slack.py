"""Notices for people, in the form that Slack's incoming webhooks and their imitators take."""

from collections.abc import Sequence
from typing import Any

from tamiz.languages import translations
from tamiz.notices import wording
from tamiz.notices.destination import Told
from tamiz.review.labels import bits_of, names_of
from tamiz.review.outgoing import Outgoing
from tamiz.review.store import HOUR, key_of
from tamiz.review.tables import CONFIRMED, OPEN, WRONG
from tamiz.settings import Webhook
from tamiz.vocabulary import INCIDENT_GAP

_MOST_CHATS = 10


def payload(text: str) -> dict[str, Any]:
    return {"text": text, "mrkdwn": False, "unfurl_links": False, "unfurl_media": False}


def summary(
    stream: str, items: Sequence[Outgoing], told: dict[bytes, Told], hook: Webhook, address: str
) -> tuple[str, dict[bytes, Told]]:
    """One text for all, which may be empty, and what has been told once it is sent."""
    if stream == "decisions":
        return _decisions(items, hook.language, address), told
    by_chat: dict[tuple[str, str], list[Outgoing]] = {}
    for item in items:
        where = item.event.get("community", ""), item.event.get("chat", "")
        by_chat.setdefault(where, []).append(item)
    earliest = min((item.happened_at for item in items), default=0)
    told, news = {key: t for key, t in told.items() if t.covered_to > earliest - HOUR}, []
    for where, own in by_chat.items():
        is_news = False
        # Threats are a story of their own, which a stream of insults does not keep open.
        for story, part in (("any", own), ("urgent", [item for item in own if item.is_urgent])):
            if moments := [item.happened_at for item in part]:
                last = told.get(key := key_of(*where, story), Told(0, 0, 0)).covered_to
                is_news |= min(moments) > last + INCIDENT_GAP
                told[key] = Told(max(last, *moments), part[0].at, 1)
        news += [own] * is_news
    news.sort(key=lambda own: not any(item.is_urgent for item in own))
    lines = [_flags(own, hook, address) for own in news[:_MOST_CHATS]]
    lines += [f"… {wording.queue_link(address)}"] * (len(news) > _MOST_CHATS)
    return "\n".join(lines), told


def _flags(own: list[Outgoing], hook: Webhook, address: str) -> str:
    ngettext = translations(hook.language).ngettext
    gravest = max(own, key=lambda i: (i.is_urgent, i.score))
    event, labels = gravest.event, names_of(bits_of(label for i in own for label in i.labels))
    where = wording.place(
        hook.language, event.get("community", ""), event.get("chat_name") or event.get("chat", "")
    )
    line = ngettext("%(num)d flag in %(where)s", "%(num)d flags in %(where)s", len(own))
    line %= {"num": len(own), "where": where}
    line += f" ({wording.label_list(hook.language, labels[:3])})" if labels else ""
    if hook.include_text:
        line += f" “{wording.harmless(gravest.text, wording.LONGEST_QUOTE)}”"
    return f"{line} {wording.case_link(address, gravest.case)}"


def _decisions(items: Sequence[Outgoing], language: str, address: str) -> str:
    if not items:
        return ""
    _ = translations(language).gettext
    states = [*{i.case: i.event["state"] for i in items}.values()]
    counts = {state: states.count(state) for state in (CONFIRMED, WRONG, OPEN)}
    line = _("Decisions: %(confirmed)d confirmed, %(wrong)d wrongly flagged, %(open)d reopened")
    link = (
        wording.case_link(address, items[0].case)
        if len(states) == 1
        else wording.queue_link(address, state="all")
    )
    return f"{line % counts} {link}"
