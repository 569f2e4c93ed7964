"""The whole build, with a tiny untrained transformer standing in for the base model."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from tokenizers import Tokenizer, models, pre_tokenizers, trainers
from transformers import BertConfig, BertModel, PreTrainedTokenizerFast

from harness import HARMLESS, INSULT, tamiz
from tamiz import Detector
from tamiz.detect.second_opinion import Transformer
from tamiz.features.pieces import pieces_of
from tamiz.lab.teacher.export import export
from tamiz.lab.teacher.network import Network
from tamiz.lab.teacher.vocabulary import most_used, respelled, tokenizer_of
from tamiz.lab.written_rows import training_examples

RECIPE = """
window = 96
folds = 2
prevalence = 0.02
recall_weight = 2
tree = {{ depth = 2, smallest_leaf = 0.05, rate = 0.4 }}
corpora.model-labelled-en = {{ share = 1, most = 7000 }}

[groups]
words = {{ kind = "word_ngrams", c = 3, options = {{ sizes = [1], bits = 14, damping = 4 }} }}
style = {{ kind = "style", c = 0.3 }}

[teacher]
base = "{base}"
layers = 1
pieces = 400
longest = 64
swearing = 0.15
trust = 0.3
gate_keeps = 0.98
stages = [{{ rates = [2e-3, 2e-3], rows.model-labelled-en = 6000 }},
          {{ rates = [2e-3, 0], rows.model-labelled-en = 3000 }}]
"""


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    tokenizer = Tokenizer(models.Unigram())
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    special = ["<s>", "<pad>", "</s>", "<unk>"]
    trainer = trainers.UnigramTrainer(vocab_size=900, special_tokens=special, unk_token="<unk>")
    tokenizer.train_from_iterator([row.text for row in training_examples("en")], trainer)
    torch.manual_seed(0)
    shape = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 4}
    folder = tmp_path_factory.mktemp("base")
    config = BertConfig(vocab_size=900, num_hidden_layers=2, initializer_range=0.1, **shape)
    BertModel(config).save_pretrained(folder)
    PreTrainedTokenizerFast(tokenizer_object=tokenizer).save_pretrained(folder)
    return folder


def test_the_vocabulary_is_respelled_as_the_normaliser_writes():
    known = ["<s>", "</s>", "<unk>", "▁También", "▁tambien", "▁año", "ción", "😂", "稣", "▁", "a"]
    base = Tokenizer(models.Unigram([(text, -float(n)) for n, text in enumerate(known)], 2))
    pieces = respelled(base)
    rows = {piece.text: piece.row for piece in pieces[3:]}
    assert rows == {"▁tambien": 3, "▁año": 5, "cion": 6, "▁😂": 7, "▁": 9, "a": 10}
    uses = [piece.text == "cion" for piece in pieces]
    assert [pieces[at].text for at in most_used(pieces, uses, 7)[3:]] == ["cion", "▁😂", "▁", "a"]


def test_the_exported_graph_agrees_with_pytorch(base, normaliser):
    pieces = respelled(Tokenizer.from_file(str(base / "tokenizer.json")))
    rows, tokenizer = [piece.row for piece in pieces], tokenizer_of(pieces)
    network = Network(BertModel.from_pretrained(base), rows, len(normaliser.classes), 5).eval()
    torch.nn.init.normal_(network.encoder.embeddings.token_type_embeddings.weight, std=0.1)
    served = Transformer(export(network), tokenizer.to_str().encode())
    for text in (INSULT, "you are the worst, truly", "ok"):
        tokens = normaliser([text])
        ids, classes, owners = map(torch.from_numpy, pieces_of(tokenizer, tokens, *tokens.bounds))
        with torch.no_grad():
            logits, marks = network(ids[None], classes[None])
        opinions = served(tokens, tokens.bounds[np.newaxis])
        np.testing.assert_allclose(opinions.logits, logits, atol=0.05)
        by_token = [marks[0, owners == token].max() for token in range(len(tokens.table))]
        np.testing.assert_allclose(opinions.marks, by_token, atol=0.1)


def test_one_command_builds_both_models_and_a_second_run_reuses_the_teacher(base, detector):
    Path("tiny.toml").write_text(RECIPE.format(base=base))
    command = "models", "build", "--corpora", ".", "--recipe", "tiny.toml", "--output"
    run = tamiz(*command, "one")
    assert run.returncode == 0, run.stderr
    for name in ("fast", "default"):
        built = Detector.load(f"one/{name}")
        assert built.has_second_opinion == (name == "default")
        assert built.manifest.topics == detector.manifest.topics
        rude, polite = built.score_many(["you are a stupid idiot", HARMLESS])
        assert rude.score > 5 * polite.score
        assert "| Suite, right in en |" in Path(f"one/{name}/card.md").read_text()

    without_lab = "import sys; sys.modules['transformers'] = None; import tamiz.__main__"
    again = [sys.executable, "-c", without_lab, *command, "two"]
    assert subprocess.run(again).returncode == 0
    assert Detector.load("two/default").model == Detector.load("one/default").model
    refused = subprocess.run([*again, "--work", "empty"], capture_output=True, text=True)
    assert "`lab` extra" in refused.stderr

    Path("tiny.toml").write_text(RECIPE.format(base=base).replace("layers = 1", "layers = 2"))
    assert "a teacher for another recipe" in tamiz(*command, "three").stderr
