"""More rows from the same labels: copies with noise, misspellings and synonyms."""

import re
from collections import defaultdict
from collections.abc import Sequence
from random import Random

from tamiz.detect.bundle import SCORE
from tamiz.lab.composed.schema import Augmentation
from tamiz.lab.examples import Example
from tamiz.text.normaliser import Normaliser
from tamiz.text.tokens import CLASS, CONTINUES_PHRASE, FLAGS, ORIGIN_END, ORIGIN_START

# The lexicons' classes whose words can stand for each other without changing a label.
_ALIKE = (
    "slur insult_strong insult insult_mild obscene obscene_modifier dehumanising contempt violence "
    "weapon substance praise laughter family person thing intensifier apology"
)
_SLIPS = {
    "es": "b>v v>b ll>y y>ll qu>k ca>ka co>ko ce>se ci>si z>s ge>je gi>ji h> ñ>n rr>r ado>ao "
    "á>a é>e í>i ó>o ú>u ch>x por>x",
    "ca": "b>v v>b ss>s ç>s l·l>l ny>ñ ix>x qu>k h> tg>j à>a é>e è>e í>i ó>o ò>o ú>u",
    "en": "ie>ei ei>ie ph>f ck>k ou>u th>d ing>in ll>l ss>s tt>t wh>w ght>t ea>ee er>a",
}


def augmented(
    rows: Sequence[Example],
    settings: Augmentation,
    language: str,
    normaliser: Normaliser,
    seed: int,
) -> list[Example]:
    """The rows, and then their copies. A copy stays in its original's fold."""
    chosen = [row for row in rows if settings.rows == "all" or row.truth.get(SCORE, 0) > 0.5]
    random, slips = Random(seed), [slip.split(">") for slip in _SLIPS[language].split()]
    places = _replaceable([row.text for row in chosen], normaliser)
    synonyms = defaultdict[tuple[int, str], list[str]](list)
    for row, found in zip(chosen, places, strict=True):
        for start, end, word_class in found:
            # The last letter keeps gender and number, more often than not.
            synonyms[word_class, row.text[end - 1].lower()].append(row.text[start:end])

    def misspelled(word: re.Match[str]) -> str:
        if random.random() >= settings.misspellings:
            return word[0]
        fitting = [slip for slip in slips if slip[0] in word[0]]
        right, wrong = random.choice(fitting) if fitting else ("", "")
        return word[0].replace(right, wrong, 1)

    def noisy(word: re.Match[str]) -> str:
        """Two letters swap, or one is lost or doubled."""
        if random.random() >= settings.noise:
            return word[0]
        at = random.randrange(1, len(text := word[0]) - 1)
        first, second = text[at], text[at + 1]
        changed = random.choice([second + first, second, first + first + second])
        return text[:at] + changed + text[at + 2 :]

    copies = []
    for row, found in list(zip(chosen, places, strict=True)) * settings.copies:
        text = row.text
        for start, end, word_class in reversed(found):
            if random.random() < settings.synonyms:
                other = random.choice(synonyms[word_class, row.text[end - 1].lower()])
                text = text[:start] + other + text[end:]
        text = re.sub(r"[^\W\d_]{4,}", noisy, re.sub(r"[^\W\d_]+", misspelled, text))
        copies.append(row._replace(text=text, marks=None, passage=row.passage or row.text))
    return [*rows, *copies]


def _replaceable(texts: list[str], normaliser: Normaliser) -> list[list[tuple[int, int, int]]]:
    """For each text, where its single words of those classes are, and their classes."""
    alike = {at for at, name in enumerate(normaliser.classes) if name in _ALIKE.split()}
    tokens, found = normaliser(texts), []
    for first, past in zip(tokens.bounds[:-1], tokens.bounds[1:], strict=True):
        table = tokens.table[first:past]
        continues = [*(table[:, FLAGS] & CONTINUES_PHRASE).tolist(), 0]
        words = table[:, [ORIGIN_START, ORIGIN_END, CLASS]].tolist()
        starts = [start for start, _, _ in words]
        found.append(
            [
                (start, end, word_class)
                for at, (start, end, word_class) in enumerate(words)
                if word_class in alike
                and not any(continues[at : at + 2])
                and starts[max(at - 1, 0) : at + 2].count(start) == 1  # or it is two typed as one
            ]
        )
    return found
