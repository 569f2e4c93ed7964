"""How the papers' recipes read a text: terms, word vectors and augmentation."""

import gzip
import json
from pathlib import Path

import numpy as np
import pytest
from gensim.models import KeyedVectors
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer

from tamiz.errors import BundleError, FileError
from tamiz.features import spacy_words
from tamiz.features.passages import passages_of
from tamiz.features.term_kinds import Reading, expanded, terms_of
from tamiz.features.vocabularies import Terms
from tamiz.lab.composed import vectors
from tamiz.lab.composed.augmentation import augmented
from tamiz.lab.composed.featurising import fit_featuriser
from tamiz.lab.composed.schema import Augmentation, Features
from tamiz.lab.examples import Example
from tamiz.lab.recipe_files import load_recipe

RECIPE = load_recipe("urrutia/regression")
UNTAGGED = expanded(
    [
        "chars:1-3",
        "words:1-2",
        "skips:1",
        "aggressive:1",
        "function:2",
        "punctuation:1",
        "special",
        "subwords",
    ]
)


def passage_of(text, normaliser):
    tokens = normaliser([text])
    return passages_of([text], tokens, tokens.bounds[np.newaxis], np.arange(2))[0]


@pytest.mark.parametrize(
    ("text", "kind", "reading", "terms"),
    [
        ("@ana Tengo 12 GATOS, dos! http://a.es/b", "words:1", {}, "@|tengo|0|gatos|0"),
        ("el perro de la casa", "words:2", {"keep_stop_words": False}, "perro casa"),
        ("xq tb vienes", "words:1", {"splitter": "normaliser"}, "porque|tambien|vienes"),
        (
            "hoy #BuenDia #putasmoras",
            "words:1",
            {"splitter": "normaliser", "keep_hashtags": False},
            "hoy|putas|moras",
        ),
        ("Sí, tú", "chars:3", {}, " sí|sí |í t| tú|tú "),
        ("a b c d e", "skips:2", {}, "a d|b e"),
        ("eres idiota y muy imbécil", "aggressive:2", {}, "idiota imbecil"),
        ("el perro de la casa", "function:2", {}, "el de|de la"),
        ("¿qué, ya?", "punctuation:2", {}, "¿ ,|, ?"),
        ("IDIOTA ya!!!", "special", {}, "capitals|exclamations|an offensive word"),
        ("Una casa grande tiene", "tags:3", {}, "DET NOUN ADJ|NOUN ADJ VERB"),
        ("Vi un perro negro", "patterns", {}, "NOUN ADJ|perro negro"),
    ],
)
def test_each_kind_of_term(text, kind, reading, terms, normaliser, tagger):
    [(found, _)] = terms_of(passage_of(text, normaliser), [kind], Reading(**reading))
    assert "|".join(found) == terms


@settings(max_examples=60)
@given(st.text() | st.text("ab #@!.\u200b\ud800😀\n"), st.sampled_from(["spacy", "normaliser"]))
def test_every_term_comes_from_a_token_that_exists(normaliser, text, splitter):
    passage = passage_of(text, normaliser)
    for terms, tokens in terms_of(passage, UNTAGGED, Reading("es", splitter, keep_hashtags=False)):
        assert len(terms) == len(tokens)
        assert all(0 <= token < len(passage.classes) for token in tokens)


@pytest.mark.parametrize("binary", [False, True])
def test_tfidf_is_scikit_learns(binary, shelf):
    sheet = shelf.material(RECIPE).training
    features = Features(weighting="binary_tfidf" if binary else "tfidf", fewest=1)
    fitted = fit_featuriser("f", features, RECIPE, sheet)
    words = json.loads(fitted.part.files["f.vocabulary.json"])["words:1"]
    theirs = TfidfVectorizer(vocabulary=words, binary=binary).fit_transform(sheet.rows.texts)
    np.testing.assert_allclose(fitted.read(sheet).matrix[:, 2:].toarray(), theirs.toarray(), 1e-5)


def test_a_missing_tagger_is_named_when_the_model_loads(monkeypatch):
    monkeypatch.setitem(spacy_words.TAGGERS, "ca", "ca_core_nowhere")
    with pytest.raises(BundleError, match="python -m spacy download ca_core_nowhere"):
        Terms(b'{"tags:2": []}', "counts", {"language": "ca"})


def test_every_kind_of_vector_file_reads_the_same(shelf):
    lines = "Hoy 1 2\nzopomo 3 4.5\nhoy 9 9\ninédita -1 0\n"
    Path("glove.txt").write_text(lines + ". . . 7 7\n", "utf-8")
    Path("windows.vec").write_text("4 2\n" + lines, "utf-8-sig", newline="\r\n")
    Path("packed.txt.gz").write_bytes(gzip.compress(lines.encode()))
    KeyedVectors.load_word2vec_format("glove.txt", no_header=True, limit=4).save_word2vec_format(
        "google.bin", binary=True
    )
    for name in ("glove.txt", "windows.vec", "packed.txt.gz", "google.bin"):
        found = vectors.from_file(name, ())
        assert [found[w].tolist() for w in ("hoy", "zopomo", "inédita")] == [
            [1, 2],
            [3, 4.5],
            [-1, 0],
        ]
    fitted = fit_featuriser(
        "f", Features(vectors="glove.txt"), RECIPE, sheet := shelf.material(RECIPE).training
    )
    words = json.loads(fitted.part.files["f.vocabulary.json"])["words:1"]
    table = fitted.read(sheet).vectors[2:]
    assert (table[words.index("zopomo")] > table[words.index("inédita")]).all()


@pytest.mark.parametrize(
    "content", [None, b"", b"text,label\nhola,1\n", b"a 1 2\nb 1\n", b"\xff\xfe"]
)
def test_a_file_that_holds_no_vectors_is_refused(content):
    if content is not None:
        Path("v.txt").write_bytes(content)
    with pytest.raises(FileError, match="GloVe or word2vec file"):
        vectors.from_file("v.txt", ())


def test_copies_keep_their_labels_and_their_fold(normaliser):
    rows = [Example(t, {"score": 1}) for t in ("eres un idiota, vaya", "menuda imbécil estúpida")]
    rows.append(Example("qué buena película", {"score": 0}))

    def copies(**changes):
        return augmented(rows, Augmentation(copies=20, **changes), "es", normaliser, 0)[3:]

    assert {(c.passage, c.truth["score"]) for c in copies(noise=1)} == {
        (r.text, r.truth["score"]) for r in rows
    }
    assert all(copy.text != copy.passage for copy in copies(misspellings=1))
    assert "eres un estúpida, vaya" in {copy.text for copy in copies(synonyms=1)}
    assert {copy.truth["score"] for copy in copies(rows="offensive")} == {1}
