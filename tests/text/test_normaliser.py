import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tamiz.text.tokens import CLASS, ORIGIN_END, ORIGIN_START


def words(normaliser, text):
    return " ".join(normaliser([text]).words(0))


def classes(normaliser, text):
    return [list(normaliser.classes)[row[CLASS]] for row in normaliser([text]).table]


@pytest.mark.parametrize(
    "disguised",
    [
        *("IDIOTA", "iDiOtA", "ídíótá", "ｉｄｉｏｔａ", "𝐢𝐝𝐢𝐨𝐭𝐚", "ⓘⓓⓘⓞⓣⓐ", "ɪᴅɪᴏᴛᴀ", "🅸🅳🅸🅾🆃🅰"),
        *("іdіоtа", "ιdιοtα", "id\u200bio\u200dta", "idi\u00adota", "i\u0336d\u0336iota"),
        *("idiooooota", "iidiota", "1d10t4", "idi0t@", "id!ota"),
        *("i d i o t a", "i.d.i.o.t.a", "i - d - i - o - t - a", "i🔥d🔥i🔥o🔥t🔥a", "1 d 1 0 t 4"),
        *("id*ota", "i***ta", "i-dio-ta", "idi.ota", "@idiota", "**idiota**", "#idiota", "ydiota"),
    ],
)
def test_sees_through_a_disguise(normaliser, disguised):
    assert words(normaliser, disguised) == "idiota"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("eresunidiota", "eres un idiota"),
        ("#EresMuyTonto", "eres muy tonto"),
        ("vaya_pedazo_de_imbécil", "vaya pedazo de imbecil"),
        ("you are a b i t c h", "you are a bitch"),
        ("so u c h o k e", "so you choke"),
        ("un t o n t o y más", "un tonto y mas"),
        ("thank youuuu", "thank you"),
        ("f*** off", "fuck off"),
        ("a$$hole @sshole", "asshole asshole"),
        ("xq no vienes?", "porque no vienes ?"),
        ("menudo hdp", "menudo hijo de puta"),
        ("perrrrra", "perra"),
        ("hola!!!! 😂😂😂 👍🏽", "hola ! 😂 👍"),
        ("@laia mira https://example.org/a?b=1 o laia@example.org", "@ mira / o /"),
        ("son 455 o 12,5", "son 0 o 0 , 0"),
        ("l'amic t'espera", "l amic t espera"),
        ("a\0b \ud83d", "a b \ufffd"),
        ("", ""),
    ],
)
def test_rewrites(normaliser, text, expected):
    assert words(normaliser, text) == expected


@pytest.mark.parametrize("form", ["NFC", "NFD"])
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("AÑO", "año"),
        ("cono", "cono"),
        ("plaça", "plaça"),
        ("col·legi", "col·legi"),
        ("coŀla", "col·la"),
    ],
)
def test_keeps_the_letters_of_spanish_and_catalan(normaliser, form, text, expected):
    assert words(normaliser, unicodedata.normalize(form, text)) == expected


@pytest.mark.parametrize(
    "innocent",
    [
        *("computadora", "disputa", "reputación", "vehículo", "mirarse", "pera", "sorra", "putt"),
        *(
            "assess",
            "classic",
            "cocktail",
            "Dickens",
            "Simpsons",
            "who're",
            "Galaxy A55",
            "45s.",
            "el A55.",
            "ref. 70-N70",
            "lote 8-080",
        ),
        *("Mari con Juan", "the pen is", "**es a**", "a o b", "disp\u00aduta"),
    ],
)
def test_finds_no_offence_in_an_innocent_word(normaliser, innocent):
    assert not any(map(normaliser.classes.get, classes(normaliser, innocent)))


def test_the_longest_phrase_gives_the_class(normaliser):
    assert classes(normaliser, "de puta madre") == ["idiom"] * 3
    assert classes(normaliser, "hijo de puta") == ["insult_strong"] * 3


def test_tokens_point_at_the_original_code_points(normaliser):
    text = "👋🏽 ﬁn  d e  b e b e\u0301, 𝐭𝐨𝐧𝐭𝐨"
    found = [text[row[ORIGIN_START] : row[ORIGIN_END]] for row in normaliser([text]).table]
    assert found == ["👋🏽", "ﬁn", "d", "e", "b e b e\u0301", ",", "𝐭𝐨𝐧𝐭𝐨"]


TRICKY = st.text(
    st.sampled_from("putaidol·ñPU 1403@$*!.,_-'\n#:/w\u200b\u0303ﬃ😂\0\ud800"), max_size=90
)


@given(st.lists(TRICKY | st.text(), max_size=5))
def test_any_text_gives_ordered_tokens_inside_it_whatever_its_neighbours(normaliser, texts):
    tokens = normaliser(texts)
    for number, text in enumerate(texts):
        rows = tokens.table[tokens.bounds[number] : tokens.bounds[number + 1]]
        starts = rows[:, ORIGIN_START].tolist()
        assert starts == sorted(starts)
        assert all(0 <= row[ORIGIN_START] < row[ORIGIN_END] <= len(text) for row in rows)
        assert (
            rows[:, ORIGIN_START:].tolist() == normaliser([text]).table[:, ORIGIN_START:].tolist()
        )
