"""Pages from templates, in the viewer's language and time zone."""

import re
from collections.abc import Iterator
from datetime import date, datetime, timedelta
from functools import cache, lru_cache
from http import HTTPStatus
from typing import Any
from urllib.parse import quote

from babel import Locale, dates, numbers
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, PackageLoader, StrictUndefined
from jinja2.ext import Extension
from jinja2.lexer import Token, TokenStream

from tamiz.dashboard.site import Visit
from tamiz.dashboard.view import NAMELESS, View
from tamiz.events.values import milliseconds_of
from tamiz.languages import LABEL_NAMES, LANGUAGES, UNASSIGNED_NAME, translations
from tamiz.review.cases import Case, pieces
from tamiz.review.labels import names_of
from tamiz.review.outgoing import UNKNOWN_MESSAGE
from tamiz.review.sessions import form_token
from tamiz.review.tables import FLAG
from tamiz.review.views import END_OF_TIME
from tamiz.settings.review import LINK_FIELDS
from tamiz.vocabulary import FLAG_LABELS, TOPICS

# They would turn round the text that follows them, so that it seemed to say something else.
_DIRECTIONS = re.compile("[\u202a-\u202e\u2066-\u2069]")
_LONGEST_UNMARKED, _LONGEST_EXCERPT = 320, 1_500
_MOST_FORMATTED = 1_024
_LOCALES = {"en": "en_GB"}  # for days before months, and a 24-hour clock


class _TranslatedOnce(Extension):
    """Translates each `_("text")` as its template is compiled. A page has hundreds."""

    def filter_stream(self, stream: TokenStream) -> Iterator[Token]:
        environment: Any = self.environment
        tokens = list(stream)
        while tokens:
            match tokens[:4]:
                case [(line, "name", "_"), (_, "lparen", _), (_, "string", text), (_, "rparen", _)]:
                    yield Token(line, "string", environment.translations.gettext(text) % {})
                    yield from (Token(line, "pipe", "|"), Token(line, "name", "safe"))
                    del tokens[:4]
                case _:
                    yield tokens.pop(0)


class Formats:
    def __init__(self, visit: Visit) -> None:
        self._visit, self._locale = visit, _locale(visit.language)
        self._today = datetime.now(visit.zone)

    def moment(self, milliseconds: int) -> datetime:
        return datetime.fromtimestamp(milliseconds / 1_000, self._visit.zone)

    def time(self, milliseconds: int) -> str:
        """With no more of the date than it needs."""
        moment = self.moment(milliseconds)
        if moment.date() == self._today.date():
            day = self._visit.gettext("Today")
        else:
            day = _day(moment.date(), moment.year == self._today.year, self._locale)
        return f"{day}, {moment:%H:%M}"

    def date(self, milliseconds: int, skeleton: str) -> str:
        moment = self.moment(milliseconds)
        return dates.format_skeleton(skeleton, moment, moment.tzinfo, locale=self._locale)

    def duration(self, seconds: int) -> str:
        return _duration(seconds, self._locale)

    def number(self, value: int) -> str:
        return numbers.format_decimal(value, locale=self._locale)

    def percent(self, share: float) -> str:
        return _percent(round(share, 2), self._locale)

    def community(self, name: str) -> str:
        return shown(name) or self._visit.gettext(UNASSIGNED_NAME)

    def label(self, name: str) -> str:
        return self._visit.gettext(LABEL_NAMES[name])

    def chat_link(self, case: Case) -> str | None:
        template, row = self._visit.site.settings.dashboard.chat_link, case.row
        if not template or row.message_id.startswith(UNKNOWN_MESSAGE):
            return None
        values = {
            name: getattr(row, "message_id" if name == "id" else name) for name in LINK_FIELDS
        }
        # A browser takes a part that is only dots for a step up the path, however it is encoded.
        if any(f"{{{name}}}" in template and not v.strip(".") for name, v in values.items()):
            return None
        return template.format_map({name: quote(value, safe="") for name, value in values.items()})


def page(visit: Visit, template: str, status: int = HTTPStatus.OK, **values: Any) -> HTMLResponse:
    viewer = visit.viewer
    common = {
        "visit": visit,
        "viewer": viewer,
        "show": Formats(visit),
        "csrf": form_token(visit.token),
        "is_flags": viewer is None or viewer.kind == FLAG,
        "all_labels": FLAG_LABELS if viewer is None or viewer.kind == FLAG else TOPICS,
        "error": None,
    }
    html = _environment(visit.language).get_template(f"{template}.html").render(common | values)
    return HTMLResponse(html, status)


def see(path: str) -> RedirectResponse:
    """Always within this site, whoever chose the path."""
    is_ours = re.fullmatch(r"/(?![/\\])[!-~]*", path)
    return RedirectResponse(path if is_ours else "/", HTTPStatus.SEE_OTHER)


def shown(text: str) -> str:
    return text if text.isascii() else _DIRECTIONS.sub("\ufffd", text)


def _excerpt(text: Any) -> Iterator[tuple[str, bool]]:
    """Of a long text, what is marked and what is near it."""
    room, half = _LONGEST_EXCERPT, _LONGEST_UNMARKED // 2
    for piece, is_marked in pieces(text):
        if len(piece) > _LONGEST_UNMARKED and len(text.text) > 2 * _LONGEST_UNMARKED:
            piece = f"{piece[:half]} […] {piece[-half:]}"
        yield piece, is_marked
        if (room := room - len(piece)) < 0:
            yield " […]", False
            return


@cache
def _locale(language: str) -> Locale:
    return Locale.parse(_LOCALES.get(language, language))


# Babel takes long over each value, and the rows of a page repeat a few.
@lru_cache(_MOST_FORMATTED)
def _day(day: date, is_this_year: bool, locale: Locale) -> str:
    return dates.format_skeleton("MMMd" if is_this_year else "yMMMd", day, locale=locale)


@lru_cache(_MOST_FORMATTED)
def _duration(seconds: int, locale: Locale) -> str:
    length = timedelta(seconds=seconds)
    return dates.format_timedelta(length, threshold=2, format="short", locale=locale)


@lru_cache(_MOST_FORMATTED)
def _percent(share: float, locale: Locale) -> str:
    return numbers.format_percent(share, locale=locale)


@cache
def _environment(language: str) -> Environment:
    environment: Any = Environment(
        loader=PackageLoader("tamiz.dashboard"),
        extensions=["jinja2.ext.i18n", _TranslatedOnce],
        autoescape=True,
        auto_reload=False,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.extend(translations=translations(language))
    environment.install_gettext_translations(environment.translations, newstyle=True)
    environment.filters |= {
        "shown": shown,
        "pieces": pieces,
        "excerpt": _excerpt,
        "labels": names_of,
    }
    environment.filters["milliseconds"] = lambda time: min(
        max(milliseconds_of(time) or 0, 0), END_OF_TIME
    )
    environment.globals |= {"LANGUAGES": LANGUAGES, "NAMELESS": NAMELESS, "View": View}
    ready: Environment = environment
    return ready
