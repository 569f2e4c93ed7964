"""Writing the pieces out as tokens."""

import numpy as np

from tamiz.compiled import AHEAD, Codes, Ints, Longs, helper, indices, kernel, prefetch, stage
from tamiz.text.characters import CAPITAL, CODE_POINT, DIGIT
from tamiz.text.hashing import mix
from tamiz.text.lexicon import (
    ABBREVIATION,
    ENTRY_CLASS,
    GOES_ON,
    PLAIN_LETTER,
    SPELLING_END,
    SPELLING_START,
    TOKEN_FLAGS,
    TRAITS,
)
from tamiz.text.splitting import ENTRY, FIRST, LINE_BREAK, PAST, SHAPE, STRIDE
from tamiz.text.tokens import (
    CLASS,
    EMOJI,
    END,
    ENDS_SENTENCE,
    EXCLAMATION,
    FLAGS,
    HASH,
    LINK,
    LOUDNESS,
    MENTION,
    NUMBER,
    ORIGIN_END,
    ORIGIN_START,
    PUNCTUATION,
    QUESTION,
    START,
    STOP,
    TOKEN_COLUMNS,
    WORD,
)

_SPACE = ord(" ")
_READY_LETTERS, _KEY, _FACTS = 16, 2, 3  # A ready word has its letters, and then two numbers.
_SYMBOL_OF = np.zeros(NUMBER + 1, np.int32)
_SYMBOL_OF[[MENTION, LINK, NUMBER]] = list(b"@/0")


@helper
def _spell_unknown(folded: Ints, first: int, past: int, stride: int, out: Codes) -> int:
    """Spell a word with leet undone and any run of three or more cut to one. Returns its length."""
    size, run, previous = 0, 0, -1
    for at in range(first, past, stride):
        char = folded[at] & CODE_POINT
        char = PLAIN_LETTER[char] if char < 256 else char
        run = run + 1 if char == previous else 1
        previous = char
        if run <= 2:
            out[size] = char
            size += 1
        elif run == 3:
            size -= 1
    return size


@kernel
def ready_words(entries: Ints, spellings: Codes) -> Longs:
    """For each entry, what writing it takes, in half a cache line. Most tokens are such words."""
    words = np.zeros((len(entries), 4), np.int64)
    letters = words.view(np.uint8)
    for entry in range(len(entries)):
        first, past = entries[entry, SPELLING_START], entries[entry, SPELLING_END]
        if past - first <= _READY_LETTERS and not entries[entry, TRAITS] & GOES_ON:
            for at in range(first, past):
                letters[entry, at - first] = spellings[at]
                words[entry, _KEY] = mix(words[entry, _KEY], spellings[at])
            facts = entries[entry, ENTRY_CLASS] << 16 | entries[entry, TOKEN_FLAGS] << 8
            words[entry, _FACTS] = facts | past - first
    return words


@stage
def write(
    folded: Ints,
    origins: Ints,
    pieces: Longs,
    piece_bounds: Ints,
    entries: Ints,
    spellings: Codes,
    words: Longs,
    growth: int,
) -> tuple[Codes, Longs, Ints]:
    """The fields of `Tokens`, before phrases are looked for."""
    chars = np.empty(len(folded) * growth + 1 + _READY_LETTERS, np.uint32)
    table = np.empty((len(chars) // 2, TOKEN_COLUMNS), np.int64)
    bounds = np.zeros(len(piece_bounds), np.int32)
    chars[0] = _SPACE
    size, count, letters = 1, 0, words.view(np.uint8)

    def add_token(
        count: int, start: int, end: int, key: int, piece: int, word_class: int, flags: int
    ) -> int:
        # Unsigned, an index needs no check.
        row, first, past = (
            np.uint32(count),
            np.uint32(pieces[piece, FIRST]),
            np.uint32(pieces[piece, PAST]),
        )
        last = np.uint32(past - 1)
        chars[np.uint32(end)] = _SPACE
        table[row, START], table[row, END], table[row, HASH] = start, end, key
        table[row, CLASS], table[row, FLAGS] = word_class, flags
        # Up to the next visible character, so that trailing accents are inside.
        table[row, ORIGIN_START] = origins[first]
        table[row, ORIGIN_END] = max(origins[past], origins[last] + 1)
        table[row, LOUDNESS] = (past - first) * (folded[last] >= CAPITAL)
        return count + 1

    for message in range(len(bounds) - 1):
        for piece in indices(piece_bounds[message], piece_bounds[message + 1]):
            start, key, entry = size, 0, pieces[piece, ENTRY]
            prefetch(words, pieces[min(piece + AHEAD, len(pieces) - 1), ENTRY])
            facts = words[np.uint32(entry), _FACTS] if entry >= 0 else 0
            if facts:
                for at in range(_READY_LETTERS):  # Always all, so that there is no branch to miss.
                    chars[np.uint32(size + at)] = letters[np.uint32(entry), at]
                size += facts & 0xFF
                key = words[entry, _KEY]
                count = add_token(count, start, size, key, piece, facts >> 16, facts >> 8 & 0xFF)
                size += 1
                continue
            if entry >= 0:
                while True:
                    for at in range(entries[entry, SPELLING_START], entries[entry, SPELLING_END]):
                        char = spellings[np.uint32(at)]
                        chars[np.uint32(size)], key = char, mix(key, char)
                        size += 1
                    word_class, flags = entries[entry, ENTRY_CLASS], entries[entry, TOKEN_FLAGS]
                    count = add_token(count, start, size, key, piece, word_class, flags)
                    size += 1
                    if not entries[entry, TRAITS] & GOES_ON:
                        break
                    start, key, entry = size, 0, entry + 1
                continue

            first, past, shape = pieces[piece, FIRST], pieces[piece, PAST], pieces[piece, SHAPE]
            is_first = piece == piece_bounds[message]
            if shape == LINE_BREAK and count > bounds[message]:
                table[count - 1, FLAGS] |= ENDS_SENTENCE
            # These only join words, as in «hijo_de_puta», «t'odio» and «te.odio», or mark them up.
            joins = past - first == 1 and folded[past] >= DIGIT and folded[first - 1] >= DIGIT
            if shape in (LINE_BREAK, PUNCTUATION) or (shape == STOP and joins):
                continue
            if shape == WORD:
                size += _spell_unknown(folded, first, past, pieces[piece, STRIDE], chars[size:])
            else:
                chars[size] = folded[first] & CODE_POINT if shape >= EMOJI else _SYMBOL_OF[shape]
                size += 1
            for at in range(start, size):
                key = mix(key, chars[at])
            before = -1 if is_first else pieces[piece - 1, ENTRY]
            abbreviates = before >= 0 and entries[before, TRAITS] & ABBREVIATION != 0
            ends = shape in (EXCLAMATION, QUESTION) or (shape == STOP and not abbreviates)
            count = add_token(count, start, size, key, piece, shape, ENDS_SENTENCE * ends)
            if shape >= EMOJI:
                table[count - 1, LOUDNESS] = past - first
            size += 1
        bounds[message + 1] = count
    return chars[:size], table[:count], bounds
