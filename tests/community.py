"""A simulated community with slang of its own, and its moderators."""

from random import Random

from tamiz.lab.examples import Example

# Rude elsewhere, and here a nickname, a mascot or a move in a game.
_FRIENDLY = (
    "rata cerdo burro payaso zorra foca mono gusano cabrón capullo friki pringado buitre sapo "
    "ballena gordo enano paleto bruja perra"
)
_INSULTS, _NICKNAMES = 5, 4
_SHARES = {"harmless": 0.95, "abuse": 0.01, "slang": 0.02, "nickname": 0.02}
_REPORTED, _SLIPS = 0.25, 0.03  # of the abuse that is missed; of the decisions


class Community:
    """Its own insults and its nicknames are added to harmless messages in the same way.

    So only the word tells them apart.
    """

    def __init__(self, seed):
        self._random = random = Random(seed)
        self._insults = [
            "".join(random.choice("bcdfglmnprstz") + random.choice("aeiou") for _ in range(3))
            for _ in range(_INSULTS)
        ]
        self._nicknames = random.sample(_FRIENDLY.split(), _NICKNAMES)

    def has_own_word(self, text):
        return any(word in text.lower() for word in (*self._insults, *self._nicknames))

    def messages(self, count, harmless, abuse):
        random, messages = self._random, []
        for kind in random.choices(list(_SHARES), list(_SHARES.values()), k=count):
            words = random.choice(abuse if kind == "abuse" else harmless).split()
            if own := {"slang": self._insults, "nickname": self._nicknames}.get(kind):
                word = random.choice(own)
                word = random.choice([word, word, word, word.upper(), word + word[-1] * 3])
                words.insert(random.choice([0, len(words)]), word)
            messages.append(Example(" ".join(words), {"score": kind in ("abuse", "slang")}))
        return messages

    def decisions(self, count, detector, harmless, abuse):
        """On every flag, and on some of what was missed."""
        decided = []
        while len(decided) < count:
            messages = self.messages(2_000, harmless, abuse)
            for message, verdict in zip(
                messages, detector.score_many(m.text for m in messages), strict=True
            ):
                offends = message.truth["score"]
                if verdict.flagged:
                    slips = self._random.random() < _SLIPS
                    decided.append(Example(message.text, {"score": offends != slips}))
                elif offends and self._random.random() < _REPORTED:
                    decided.append(message)
        return decided[:count]


def errors(detector, messages):
    flagged = detector.score_many(message.text for message in messages).flagged
    return sum(
        flag != message.truth["score"] for flag, message in zip(flagged, messages, strict=True)
    )
