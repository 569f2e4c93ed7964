"""The rows of one stage of fine-tuning, drawn, encoded and put into batches."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
from tokenizers import Tokenizer

from tamiz.compiled import Doubles, Longs
from tamiz.features.pieces import NO_TOKEN, UNKNOWN, pieces_of
from tamiz.lab.dataset import UNJUDGED, marked_tokens
from tamiz.lab.pool import Pool
from tamiz.lab.recipe import Teacher
from tamiz.text.tokens import CHARGED, CLASS, FLAGS, WORD

_TELLING = 4  # how much likelier a row is to be drawn if it offends, or looks as if it might
_PERSONAL = ("you_are", "you", "your", "identity", "nobody", "wish", "death", "body")
_JOINED, _LONGEST_JOINED = 0.08, 16  # short rows that get a harmless row before or after them
_CLASS_HIDDEN, _PIECE_HIDDEN = 0.15, 0.03  # so that neither the lexicon nor one word is relied on
_PIECES_A_BATCH = 320


class Lesson(NamedTuple):
    ids: Longs
    classes: Longs
    marks: Doubles  # for each piece
    truth: Doubles  # for each output


class Batch(NamedTuple):
    ids: Longs
    classes: Longs
    marks: Doubles
    truth: Doubles
    present: Longs  # 0 where a row is padding


class Lessons:
    def __init__(self, pool: Pool, tokenizer: Tokenizer, settings: Teacher) -> None:
        self._rows, self._tokenizer = pool.rows, tokenizer
        self._tokens = tokens = pool.normaliser(pool.rows.texts)
        self._marks = marked_tokens(pool.rows.marks, tokens)
        self._truth = truth = pool.rows.truth.copy()
        if "obscene" in pool.outputs:
            swears = truth[:, pool.outputs.index("obscene")] == 1
            truth[swears & (truth[:, 0] == 0), 0] = settings.swearing
        self._lengths = lengths = np.diff(tokens.bounds)
        personal = np.isin(list(pool.normaliser.classes), _PERSONAL)[tokens.table[:, CLASS]]
        cues = np.cumsum(np.append(0, personal | (tokens.table[:, FLAGS] & CHARGED)))
        telling = (np.diff(cues[tokens.bounds]) > 0) | (truth[:, 0] > 0.5)
        usable = (lengths > 0) & (lengths <= settings.longest) & (truth[:, 0] != UNJUDGED)
        self._odds = usable * np.where(telling, _TELLING, 1)
        self._fillers = np.flatnonzero(
            usable & (lengths <= _LONGEST_JOINED) & (truth == 0).all(axis=1) & ~telling
        )

    def batches(self, counts: Mapping[str, int], random: np.random.Generator) -> list[Batch]:
        """In a random order, each of rows of about one length."""
        rows = np.hstack([self._draw(source, count, random) for source, count in counts.items()])
        lessons = [self._noisy(row, random) for row in random.permutation(rows)]
        lessons.sort(key=lambda lesson: len(lesson.ids))
        batches = list(_batched(lessons))
        return [batches[at] for at in random.permutation(len(batches))]

    def _draw(self, source: str, count: int, random: np.random.Generator) -> Longs:
        """Every row once before any is drawn again."""
        rows = np.flatnonzero(self._odds * self._rows.of_sources([source]))
        order = np.argsort(random.exponential(size=len(rows)) / self._odds[rows])
        return np.resize(rows[order], count if len(rows) else 0)

    def _lesson(self, row: int) -> Lesson:
        first, past = self._tokens.bounds[row : row + 2]
        ids, classes, owners = pieces_of(self._tokenizer, self._tokens, first, past)
        marks = np.where(owners == NO_TOKEN, UNJUDGED, self._marks[first + owners])
        return Lesson(ids, classes, marks, self._truth[row])

    def _noisy(self, row: int, random: np.random.Generator) -> Lesson:
        lesson = self._lesson(row)
        short = self._lengths[row] <= _LONGEST_JOINED
        if short and len(self._fillers) and random.random() < _JOINED:
            pair = [lesson, self._lesson(random.choice(self._fillers))]
            left, right = pair if random.random() < 0.5 else pair[::-1]
            joined = (np.hstack([left[at][:-1], right[at][1:]]) for at in range(3))
            lesson = Lesson._make([*joined, lesson.truth])
        if random.random() < _CLASS_HIDDEN:
            lesson.classes[:] = WORD
        else:
            hidden = random.random(len(lesson.ids) - 2) < _PIECE_HIDDEN
            lesson.ids[1:-1][hidden] = UNKNOWN
        return lesson


def _batched(by_length: list[Lesson]) -> Iterator[Batch]:
    while by_length:
        width = len(by_length[-1].ids)
        lessons = by_length[-max(_PIECES_A_BATCH // width, 1) :]
        del by_length[-len(lessons) :]
        ids, classes, present = np.zeros((3, len(lessons), width), np.int64)
        marks = np.full(ids.shape, UNJUDGED)
        for at, lesson in enumerate(lessons):
            used = at, slice(len(lesson.ids))
            ids[used], classes[used], marks[used], present[used] = *lesson[:3], 1
        yield Batch(ids, classes, marks, np.array([lesson.truth for lesson in lessons]), present)
