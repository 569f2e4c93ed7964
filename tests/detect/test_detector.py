import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import HARMLESS, INSULT
from tamiz import Detector, Span, TextTooLongError
from tamiz.lab.examples import LABELS
from tamiz.vocabulary import TOPICS

PADDING = "El comedor abre a la una y cierra a las tres. Hay que traer la bandeja al terminar. "


@pytest.fixture(scope="module", params=["default", "fast"])
def detector(request):
    return Detector.load(request.param)


@pytest.mark.parametrize(
    ("text", "words", "label"),
    [
        ("eres un inútil", "inútil", "insult"),
        ("👋 ets un imbècil", "imbècil", "insult"),
        ("you are a m o r o n", "m o r o n", "insult"),
        ("eres un hijo de p*ta", "hijo de p*ta", "insult"),
        ("te voy a matar", "te voy a matar", "threat"),
    ],
)
def test_flags_abuse_and_points_at_it(detector, text, words, label):
    verdict = detector.score(text)
    assert verdict.flagged
    assert verdict.spans == [Span(text.index(words), len(text), label)]
    assert max(LABELS[:4], key=verdict.labels.get) == label


@pytest.mark.parametrize(
    "text",
    [
        *(HARMLESS, "Feliz año nuevo a todos", "demà no hi ha classe", "eres un crack", "ok"),
        *("thanks, see you at practice", "me muero de ganas de ir", "El bus va amb retard"),
        *("", " \t\n", "😂😂", "👍", "\0", "\ud83d", "...", "7"),
    ],
)
def test_leaves_harmless_and_odd_text_alone(detector, text):
    verdict = detector.score(text)
    assert not verdict.flagged
    assert verdict.spans == []


def test_a_word_that_offends_in_another_language_does_not_flag(detector):
    assert not detector.score("El bus porta retard").flagged


def test_swearing_at_nobody_is_labelled_and_not_flagged(detector):
    verdict = detector.score("joder, qué calor")
    assert (verdict.flagged, verdict.spans) == (False, [Span(0, 5, "obscene")])
    assert verdict.labels["obscene"] > 0.5


@pytest.mark.parametrize("copies", [1, 4, 290])
def test_padding_neither_hides_an_insult_nor_raises_a_flag(detector, copies):
    padding = PADDING * copies
    verdict = detector.score(f"{padding}Eres un gilipollas. {padding}")
    assert verdict.flagged
    assert verdict.spans == [Span(len(padding) + 8, len(padding) + 18, "insult")]
    assert not detector.score(padding * 2).flagged


@pytest.mark.parametrize("abuse", ["eres un gilipollas", "et trencaré la cara", "vete a la mierda"])
@pytest.mark.parametrize("copies", [1, 3, 70])
def test_text_that_runs_on_without_a_stop_does_not_hide_abuse(detector, abuse, copies):
    filler = "y después cogimos el tren hasta el pueblo para ver a los abuelos " * copies
    assert detector.score(f"{abuse} {filler}").flagged
    assert detector.score(f"{filler}{abuse} {filler}").flagged


@pytest.mark.parametrize("sentence", ["Eres un idiota. ", "eres una basura\n", "Hace buen día. "])
def test_repeating_a_sentence_changes_nothing(detector, sentence):
    assert detector.score(sentence * 2_000).score == detector.score(sentence).score


def test_the_limit_is_exact_and_nothing_under_it_is_cut(detector):
    assert detector.score(INSULT.rjust(50_000)).spans[-1].end == 50_000
    with pytest.raises(TextTooLongError, match=r"item 1.*50,001 characters"):
        detector.score_many(["", INSULT.rjust(50_001)])


@pytest.mark.parametrize("texts", ["one text", ["hola", None], [b"bytes"]])
def test_what_is_not_a_list_of_text_is_refused(detector, texts):
    with pytest.raises(TypeError, match=r"not str|list of texts"):
        detector.score_many(texts)


def test_a_verdict_has_the_documented_shape(detector):
    verdict = detector.score(INSULT).to_dict()
    assert " ".join(verdict) == "flagged score labels topics spans topic_spans model"
    assert (tuple(verdict["labels"]), tuple(verdict["topics"])) == (LABELS, TOPICS)
    assert verdict["model"] == f"{detector.manifest.name}@{detector.checksum[:6]}"


@pytest.mark.parametrize(
    ("text", "word", "topic"),
    [
        ("no puedo más, pienso en suicidarme cada noche", "suicidarme", "distress"),
        ("ahir van apunyalar un noi amb una navalla", "navalla", "violence"),
        ("my wife and I use condoms when we have sex", "sex", "sexual"),
        ("¿quién trae los porros el sábado?", "porros", "substances"),
    ],
)
def test_a_topic_has_its_own_spans_and_does_not_flag(detector, text, word, topic):
    verdict = detector.score(text)
    assert not verdict.flagged
    assert [name for name, chance in verdict.topics.items() if chance > 0.5] == [topic]
    assert {span.label for span in verdict.topic_spans} == {topic}
    assert any(word in text[start:end] for start, end, _ in verdict.topic_spans)


def test_verdicts_are_a_sequence(detector):
    verdicts = detector.score_many(iter([HARMLESS, INSULT, ""]))
    assert [verdict.flagged for verdict in verdicts] == verdicts.flagged.tolist() == [0, 1, 0]
    assert verdicts[-2] == verdicts[1:][0] == detector.score(INSULT)
    assert list(detector.score_many([])) == list(detector.score_many([], explain=True)) == []
    with pytest.raises(IndexError):
        verdicts[3]


PARTS = [INSULT, HARMLESS, PADDING * 9, "p u t", "a", "te voy", "a matar", ". ", "\u0303", "n", "*"]


@given(st.lists(st.lists(st.sampled_from(PARTS) | st.text(), max_size=4).map("".join), max_size=6))
def test_a_verdict_is_the_same_alone_and_in_any_batch(detector, texts):
    alone = [detector.score(text) for text in texts]
    for explain in (False, True):
        together = detector.score_many(texts, explain=explain)
        assert together.to_dicts() == [verdict.to_dict() for verdict in alone]
        assert together.scores.tolist() == [verdict.score for verdict in alone]
    for text, verdict in zip(texts, alone, strict=True):
        edges = [edge for span in verdict.spans for edge in span[:2]]
        assert [0, *edges, len(text)] == sorted([0, *edges, len(text)])
        assert verdict.score == verdict.to_dict()["score"]


def test_many_chunks_and_threads_keep_the_order(detector):
    texts = [INSULT if number % 7 == 0 else HARMLESS for number in range(5_000)]
    with ThreadPoolExecutor(4) as pool:
        for verdicts in pool.map(detector.score_many, [texts] * 4):
            assert verdicts.flagged.tolist() == [text == INSULT for text in texts]


def test_no_kernel_reads_or_writes_outside_an_array(tmp_path):
    fuzzer = Path(__file__).with_name("fuzz_kernels.py")
    checked = os.environ | {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
    run = subprocess.run([sys.executable, fuzzer], env=checked, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert int(run.stdout) > 4000


@pytest.mark.parametrize("model", ["fast", "default"])
def test_warming_up_leaves_nothing_to_compile_for_the_first_flag(model):
    script = f"""
import gc, numba, tamiz
def compiled():
    kernels = (o for o in gc.get_objects() if type(o) is numba.core.registry.CPUDispatcher)
    return sum(len(kernel.signatures) for kernel in kernels)
(detector := tamiz.Detector.load({model!r})).warm_up()
before = compiled()
texts = [{INSULT!r}, "nadie te quiere aqui", "me quiero morir", "hola que tal. " * 200]
assert detector.score_many(texts).to_dicts() == [detector.score(t).to_dict() for t in texts]
print(before, compiled())
"""
    before, after = map(int, subprocess.check_output([sys.executable, "-c", script]).split())
    assert before == after > 0
