"""Word vectors: learned from the rows with gensim, or read from a GloVe or word2vec file."""

from collections.abc import Container, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from tamiz.compiled import Floats
from tamiz.errors import FileError
from tamiz.features.term_kinds import SUBWORDS
from tamiz.lab.composed.schema import WORD2VEC, Features
from tamiz.lab.extra import lab_extra

_SPREAD = 0.2  # of the numbers in the table
_COMMON_WORDS = 50_000  # of a file, which are kept although no row has them
_PASSES = 20
_BUCKETS = 200_000


def learned(
    settings: Features, sentences: list[list[str]], terms: Sequence[str], seed: int
) -> dict[str, Floats]:
    with lab_extra("Learning word vectors"):
        from gensim.models import FastText, Word2Vec
        from gensim.models.fasttext import ft_hash_bytes

    # One worker, or the same seed would give other vectors.
    how = {"vector_size": settings.width, "sg": 1, "epochs": _PASSES, "workers": 1, "seed": seed}
    how["min_count"] = 1 if len(sentences) < 1000 else settings.fewest
    if settings.vectors == WORD2VEC:
        model = Word2Vec(sentences, **how).wv
        return {term: model[term] for term in terms if term in model}
    model = FastText(sentences, min_n=3, max_n=4, bucket=_BUCKETS, **how).wv
    if SUBWORDS not in settings.terms:
        return {term: model[term] for term in terms}
    words = {f"<{word}>": model.vectors_vocab[at] for word, at in model.key_to_index.items()}
    runs = {term: model.vectors_ngrams[ft_hash_bytes(term.encode()) % _BUCKETS] for term in terms}
    return runs | words


def from_file(name: str, wanted: Container[str]) -> dict[str, Floats]:
    """Its commonest words and those that are wanted, in lower case."""
    found: dict[str, Floats] = {}
    try:
        for rank, (word, numbers) in enumerate(_entries(Path(name))):
            if (word := word.lower()) not in found and (rank < _COMMON_WORDS or word in wanted):
                found[word] = np.array(numbers, np.float32)
        if len(widths := set(map(len, found.values()))) != 1 or 0 in widths:
            raise ValueError("it has no vectors, or some of another length")
        if not np.isfinite(list(found.values())).all():
            raise ValueError("some numbers are not finite")
    except OSError as error:
        raise FileError(
            f"Cannot read the vectors in {name}: {error.strerror or error}. Name a GloVe or "
            "word2vec file, or word2vec or fasttext to learn them from the rows."
        ) from error
    except (ValueError, EOFError) as error:
        raise FileError(
            f"{name} is not a GloVe or word2vec file ({error}). Each line has a word and its "
            "numbers, in UTF-8; a binary file's name ends in .bin. Either may be gzipped."
        ) from error
    return found


def table_of(terms: Sequence[str], found: Mapping[str, Floats], seed: int) -> Floats:
    """A row for each term, which is random for one with no vector."""
    known = np.array(list(found.values()))
    centre, spread = known.mean(axis=0), known.std() or 1
    table = np.random.default_rng(seed).normal(0, _SPREAD / 10, (len(terms), len(centre)))
    for row, term in enumerate(terms):
        if term and term in found:
            table[row] = (found[term] - centre) * _SPREAD / spread
    return table.astype(np.float32)


def _entries(path: Path) -> Iterator[tuple[str, Sequence[str] | Floats]]:
    with lab_extra("Reading word vectors"):
        from gensim.models import KeyedVectors
        from smart_open import open as open_packed

    name = str(path.resolve())  # so that it is never taken for an address
    if ".bin" in path.suffixes:
        model = KeyedVectors.load_word2vec_format(name, binary=True, unicode_errors="replace")
        yield from zip(model.index_to_key, model.vectors, strict=True)
        return
    with open_packed(name, "rb") as file:
        width = 0
        # gensim stops at the words with spaces that GloVe's larger files have.
        for line in filter(None, (line.decode("utf-8-sig").rstrip() for line in file)):
            if not width and len(first := line.split()) == 2 and "".join(first).isdigit():
                continue  # word2vec's header
            width = width or len(line.split()) - 1
            word, *numbers = line.rsplit(None, width)
            yield word, numbers
