import shutil

import pytest

from tamiz.errors import TrainingError
from tamiz.lab.lexicon_build import SHIPPED_LEXICONS, build_normaliser
from tamiz.lab.lexicon_files import LanguageFiles, languages
from tamiz.text.tokens import CLASS

SPANISH = LanguageFiles(SHIPPED_LEXICONS / "es")


@pytest.mark.parametrize(("code", "least"), [("es", 1_500), ("ca", 600), ("en", 1_000)])
def test_each_language_has_its_offensive_lemmas_and_phrases(normaliser, code, least):
    files = LanguageFiles(SHIPPED_LEXICONS / code)
    lemmas = {files.forms(entry)[0] for name, entry in files.entries() if normaliser.classes[name]}
    assert len(lemmas) >= least


@pytest.mark.parametrize("files", languages(SHIPPED_LEXICONS), ids=lambda files: files.code)
def test_an_identity_term_alone_is_never_flagged(files, detector):
    terms = [form for name, e in files.entries() if name == "identity" for form in files.forms(e)]
    assert [t for t, v in zip(terms, detector.score_many(terms), strict=True) if v.flagged] == []


def test_entries_are_inflected_by_table_and_by_spacy():
    assert SPANISH.forms("tonto/a") == ["tonto", "tonta", "tontos", "tontas"]
    assert SPANISH.forms("cara de pan|sapo") == ["cara de pan", "cara de sapo"]
    assert {"jodo", "jodiendo", "jodieron"} <= set(SPANISH.forms("joder/v"))


@pytest.mark.parametrize("files", languages(SHIPPED_LEXICONS), ids=lambda files: files.code)
def test_the_shipped_model_knows_every_form_in_the_files(files, normaliser):
    """If this fails after an edit to lexicons/, the model needs training again."""
    forms = [form for _, entry in files.entries() for form in files.forms(entry)]
    tokens, names = normaliser(forms), list(normaliser.classes)
    starts = zip(forms, tokens.table[tokens.bounds[:-1], CLASS], strict=True)
    assert [form for form, number in starts if names[number] == "word"] == []


@pytest.mark.parametrize(
    ("line", "message"),
    [("[insults]\nzoquete", "Did you mean 'insult'"), ("zoquete/zz", "names no table")],
)
def test_a_mistake_in_a_file_is_explained(tmp_path, line, message):
    root = shutil.copytree(SHIPPED_LEXICONS, tmp_path / "lexicons")
    (root / "ca" / "offensive.txt").write_text(f"[insult]\n{line}\n")
    with pytest.raises(TrainingError, match=message):
        build_normaliser(root)
