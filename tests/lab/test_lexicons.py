import shutil

import pytest

from tamiz.errors import TrainingError
from tamiz.lab.lexicon_build import SHIPPED_LEXICONS, build_normaliser
from tamiz.lab.lexicon_files import LanguageFiles, languages
from tamiz.text.tokens import CLASS

SPANISH = LanguageFiles(SHIPPED_LEXICONS / "es")


def test_spanish_has_at_least_183_offensive_lemmas(normaliser):
    entries = [entry for name, entry in SPANISH.entries() if normaliser.classes[name]]
    assert len({entry.split("/")[0] for entry in entries if " " not in entry}) >= 183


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
