"""spaCy's tokens, stop words and parts of speech. The shipped models use none of them."""

import unicodedata
from functools import cache
from threading import Lock
from typing import TYPE_CHECKING

from tamiz.errors import BundleError
from tamiz.text.tokens import LINK, MENTION, NUMBER, PUNCTUATION, WORD

if TYPE_CHECKING:
    from spacy.language import Language
    from spacy.tokens import Token

TAGGERS = {"es": "es_core_news_md", "ca": "ca_core_news_md", "en": "en_core_web_sm"}

_NOT_FOR_TAGS = ["parser", "senter", "ner", "lemmatizer"]
_lock = Lock()  # A memory zone belongs to the whole pipeline.


def split(text: str, language: str, tagged: bool) -> list[tuple[str, int, int, str]]:
    """Each word in lower case, its offset, its shape and its tag.

    One text a call, as batch mates could change a tag. The zone frees the words that it saw.
    """
    with _lock, (nlp := pipeline(language, tagged)).memory_zone():
        return [(t.lower_, t.idx, _shape(t), t.pos_) for t in nlp(text) if not t.is_space]


@cache
def pipeline(language: str, tagged: bool) -> "Language":
    import spacy

    try:
        if tagged:
            return spacy.load(TAGGERS[language], exclude=_NOT_FOR_TAGS)
        return spacy.blank(language)
    except OSError as error:
        raise BundleError(
            f"Parts of speech need spaCy's {TAGGERS[language]}, which has a licence of its own. "
            f"Install it: python -m spacy download {TAGGERS[language]}"
        ) from error


@cache
def stop_words(language: str) -> frozenset[str]:
    """With their accents, and without them as the normaliser writes."""
    words = pipeline(language, False).Defaults.stop_words
    bare = (unicodedata.normalize("NFD", word).encode("ascii", "ignore").decode() for word in words)
    return frozenset([*words, *bare])


def _shape(token: "Token") -> int:
    if token.like_url:
        return LINK
    if token.text.startswith("@") and len(token) > 1:
        return MENTION
    return NUMBER if token.like_num else PUNCTUATION if token.is_punct else WORD
