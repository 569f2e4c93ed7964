"""The interface's languages. English is in the source; each other one is a gettext catalogue."""

from functools import cache
from gettext import GNUTranslations, NullTranslations
from io import BytesIO
from pathlib import Path

from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po

from tamiz.errors import TamizError

LANGUAGES = {"en": "English", "es": "Español", "ca": "Català"}


@cache
def translations(language: str) -> NullTranslations:
    if language == "en":
        return NullTranslations()
    with Path(__file__).with_name(f"{language}.po").open("rb") as source:
        write_mo(compiled := BytesIO(), read_po(source))
    compiled.seek(0)
    return GNUTranslations(compiled)


def translatable(text: str) -> str:
    """Marks a text for the catalogues, where it is translated later."""
    return text


class RefusedError(TamizError):
    """What a person asked for cannot be done, and they can be told why in their language."""

    def __init__(self, text: str, **values: object) -> None:
        super().__init__(text % values)
        self._text, self._values = text, values

    def said_in(self, language: str) -> str:
        return translations(language).gettext(self._text) % self._values


LABEL_NAMES = {
    "severe": translatable("Severe"),
    "threat": translatable("Threat"),
    "identity_hate": translatable("Hate"),
    "sexual_harassment": translatable("Sexual harassment"),
    "insult": translatable("Insult"),
    "listed_word": translatable("Listed word"),
    "obscene": translatable("Swearing"),
    "aggressive": translatable("Aggressive"),
    "targeted": translatable("At a person"),
    "distress": translatable("Distress"),
    "violence": translatable("Violence"),
    "sexual": translatable("Sex"),
    "substances": translatable("Drugs and alcohol"),
}
UNASSIGNED_NAME = translatable("Unassigned")
