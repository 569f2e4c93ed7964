"""The corpora that a recipe, or `tamiz evaluate`, can name."""

import csv
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from zipfile import BadZipFile

from tamiz.errors import CorpusError, TrainingError, suggest
from tamiz.lab import corpus_readers as readers
from tamiz.lab.examples import Example
from tamiz.lab.written_rows import LANGUAGES, identity_terms, suite_examples, training_examples

OWN_ROWS = "own rows"  # the name of a user's file among the corpora
UNREADABLE = (OSError, BadZipFile, KeyError, UnicodeError, csv.Error)  # missing, cut or another


@dataclass(frozen=True)
class Corpus:
    folder: str
    read: Callable[[Path], Iterator[Example]]
    credit: str
    licence: str


def _written(read: Callable[[], Iterator[Example]]) -> Corpus:
    credit = "Written and labelled by a language model for tamiz"
    return Corpus("", lambda _: read(), credit, "Apache-2.0")


_TATOEBA = ("The volunteers of tatoeba.org, in part through manythings.org", "CC BY 2.0 FR")
_JIGSAW = (
    "Jigsaw, Toxic Comment Classification Challenge (2018), samples",
    "CC0; text CC BY-SA 3.0",
)
_HATEVAL = (
    "Basile and others, HatEval (SemEval 2019); the test labels by way of Wang and Banko (2021), "
    "who relabelled the English ones",
    "CC BY-NC 4.0: not for a model that is used commercially",
)
CORPORA = {
    "offendes": Corpus(
        "offendes",
        readers.offendes,
        "Plaza-del-Arco, Montejo-Ráez, Ureña-López and Martín-Valdivia, OffendES (2021)",
        "Apache-2.0 by the first author's dataset card, which also asks downloaders to accept "
        "conditions; the GitHub copy states no licence",
    ),
    "cad": Corpus(
        "cad",
        readers.cad,
        "Vidgen, Nguyen, Margetts, Rossini and Tromble, Contextual Abuse Dataset (2021)",
        "CC BY 4.0, as stated by a redistributor",
    ),
    "convabuse": Corpus(
        "convabuse",
        readers.convabuse,
        "Cercas Curry, Abercrombie and Rieser, ConvAbuse (2021)",
        "CC BY 4.0",
    ),
    "davidson": Corpus(
        "davidson", readers.davidson, "Davidson, Warmsley, Macy and Weber (2017)", "MIT"
    ),
    "edos": Corpus("edos", readers.edos, "Kirk, Yin, Vidgen and Röttger, EDOS (2023)", "CC0 1.0"),
    "hatemoji": Corpus(
        "hatemoji-build",
        readers.hatemoji,
        "Kirk, Vidgen, Röttger, Thrush and Hale, HatemojiBuild (2022)",
        "CC BY 4.0",
    ),
    "jigsaw": Corpus("jigsaw", readers.jigsaw, *_JIGSAW),
    "jigsaw-six": Corpus("jigsaw", readers.jigsaw_six, *_JIGSAW),
    "toxic-spans": Corpus(
        "toxic-spans",
        readers.toxic_spans,
        "Pavlopoulos, Sorensen, Laugier and Androutsopoulos, Toxic Spans (2021)",
        "CC0 1.0",
    ),
    "wiki-context": Corpus(
        "wiki-context",
        readers.wiki_context,
        "Pavlopoulos, Sorensen, Dixon, Thain and Androutsopoulos (2020)",
        "Apache-2.0; text CC BY-SA",
    ),
    "tatoeba-es": Corpus("tatoeba", lambda folder: readers.tatoeba_pairs(folder, 1), *_TATOEBA),
    "tatoeba-en": Corpus("tatoeba", lambda folder: readers.tatoeba_pairs(folder, 0), *_TATOEBA),
    "tatoeba-ca": Corpus("tatoeba", readers.tatoeba_catalan, *_TATOEBA),
    "softcatala": Corpus("softcatala-text", readers.softcatala, "Softcatalà", "CC0"),
    "paradetox": Corpus(
        "paradetox", readers.paradetox, "Logacheva and others, ParaDetox (2022)", "CC0 1.0"
    ),
    "goemotions": Corpus(
        "goemotions", readers.goemotions, "Demszky and others, GoEmotions (2020)", "Apache-2.0"
    ),
    **{
        f"hateval-{code}": Corpus("hateval", partial(readers.hateval, code), *_HATEVAL)
        for code in ("es", "en")
    },
    "identity-terms": _written(identity_terms),
    **{f"model-labelled-{code}": _written(partial(training_examples, code)) for code in LANGUAGES},
    **{f"suite-{code}": _written(partial(suite_examples, code)) for code in LANGUAGES},
}
_NO_LICENCE = "none is stated, so use it only to measure"
ONLY_FOR_THE_SCORECARD = {
    "ethos": ("Mollas, Chrysopoulou, Karlos and Tsoumakas, ETHOS (2022)", "GNU GPL 3"),
    "globalvoices": ("Global Voices, aligned by Softcatalà", "Creative Commons Attribution"),
    "gold-standard-toxicity": ("González-Bustamante and Rivera (2024)", "CC BY 4.0"),
    "smokpro": ("The authors of SmokPro (CEUR-WS volume 2619)", _NO_LICENCE),
    "spanish-suicide": ("Valeriano, Condori-Larico and Sulla-Torres (2020)", _NO_LICENCE),
    "tweeteval-offensive": (
        "Barbieri and others, TweetEval (2020), from OLID by Zampieri and others (2019)",
        _NO_LICENCE,
    ),
}


def read_corpus(name: str, root: Path) -> list[Example]:
    if name not in CORPORA:
        raise TrainingError(f"There is no corpus {name!r}. {suggest(name, CORPORA)}")
    try:
        return list(CORPORA[name].read(root / CORPORA[name].folder))
    except UNREADABLE as error:
        raise CorpusError(
            f"Cannot read the corpus {name} in {root}: {error!r}. Download it with "
            f"`tamiz corpora {name}`, or point --corpora at a copy."
        ) from error
