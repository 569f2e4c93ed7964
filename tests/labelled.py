"""What the recipes' tests learn from, and with: easy rows, tiny transformers and spaCy's tagger."""

import asyncio
import csv
from random import Random

import torch
from filelock import FileLock
from platformdirs import user_cache_path
from rattler import Client, Gateway
from rattler.package_streaming import download_and_extract
from tokenizers import Tokenizer, models, pre_tokenizers, processors
from transformers import AutoConfig, AutoModel, PreTrainedTokenizerFast

from tamiz.lab.examples import sliced
from tamiz.vocabulary import TOPICS

PLAIN = "hoy mañana clase libro patio casa tarde perro verde juego música cena".split()  # noqa: SIM905
# Invented, so that no lexicon gives them away.
TELLING = {
    "insult": "zopomo",
    "threat": "trunfar",
    "distress": "penuza",
    "violence": "golpaz",
    "sexual": "besuco",
    "substances": "fumiso",
}


def easy_rows(count=480):
    random, rows = Random(0), []
    for _ in range(count):
        kind = random.choice([*TELLING, "insult", "threat", None, None])
        words = random.choices(PLAIN, k=random.randint(3, 6))
        words.insert(random.randrange(len(words)), TELLING.get(kind, "bien"))
        truth = {name: name == kind for name in TELLING} | {"score": kind in ("insult", "threat")}
        rows.append(sliced(" ".join(words) + random.choice(["", "!", "."]), truth))
    return rows


def write_easy_rows(path):
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["text", "label", *(f"topic_{n}" if n in TOPICS else n for n in TELLING)])
        for row in easy_rows():
            writer.writerow([row.text, *(int(row.truth[name]) for name in ("score", *TELLING))])
    return path


def tiny_transformer(folder, kind):
    words = ["<s>", "<pad>", "</s>", "<unk>", "bien", *PLAIN, *TELLING.values()]
    tokenizer = Tokenizer(models.WordLevel({word: at for at, word in enumerate(words)}, "<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.BertProcessing(("</s>", 2), ("<s>", 0))
    PreTrainedTokenizerFast(tokenizer_object=tokenizer).save_pretrained(folder)
    shape = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 4}
    config = AutoConfig.for_model(kind, vocab_size=len(words), num_hidden_layers=3, **shape)
    config.update({"initializer_range": 0.1, "max_position_embeddings": 514, "pad_token_id": 1})
    torch.manual_seed(0)
    AutoModel.from_config(config).save_pretrained(folder)
    return folder


def spanish_tagger():
    """The folder to import it from: conda-forge's package, without the spaCy that it asks for."""

    async def fetch(folder):
        query = Gateway().query(
            ["conda-forge"], ["noarch"], ["spacy-model-es_core_news_md 3.8.*"], recursive=False
        )
        record = (await query)[0][-1]
        await download_and_extract(Client(), record.url, folder, record.sha256)

    cache = user_cache_path("tamiz", ensure_exists=True)
    with FileLock(cache / "tagger.lock"):
        if not (complete := cache / "tagger" / "tamiz-complete").exists():
            asyncio.run(fetch(complete.parent))
            complete.touch()
    return complete.parent / "site-packages"
