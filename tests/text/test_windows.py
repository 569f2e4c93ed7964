from hypothesis import given
from hypothesis import strategies as st
from numba import njit

from tamiz.text.repeats import unrepeated
from tamiz.text.windows import WindowCutter


def cut(normaliser, text, size):
    tokens = normaliser([text])
    windows = WindowCutter(size, normaliser.classes)(tokens)
    texts = [" ".join(tokens.words(0)[first:past]) for first, past in windows.ranges]
    return list(zip(texts, windows.rivals.tolist(), strict=True))


def test_a_short_message_is_one_window(normaliser):
    assert cut(normaliser, "Hola. Bon dia!", 8) == [("hola . bon dia !", 1)]
    assert cut(normaliser, "", 8) == [("", 1)]


def test_a_long_message_is_cut_at_sentences_and_lines_but_not_abbreviations(normaliser):
    assert cut(normaliser, "Vino la Sra. Mas. Bien\nHasta luego", 8) == [
        ("vino la sra . mas .", 3),
        ("bien", 3),
        ("hasta luego", 3),
    ]


def test_a_word_that_only_may_offend_has_every_sentence_for_a_rival(normaliser):
    assert ("saca la basura .", 41) in cut(normaliser, "Hace sol. " * 40 + "Saca la basura.", 16)


def test_padding_gives_an_abusive_sentence_no_rivals(normaliser):
    assert ("eres idiota .", 1) in cut(normaliser, "Hace sol. " * 40 + "Eres idiota. Adiós.", 16)


def test_a_drowned_sentence_of_a_short_message_gets_its_own_window(normaliser):
    _, own = cut(normaliser, "Hoy hace mucho sol en el patio. Idiota.", 32)
    assert own == ("idiota .", 1)


@given(st.lists(st.sampled_from(["sol", "idiota", ".", "\n"]), max_size=80), st.integers(4, 20))
def test_every_token_is_in_a_window_of_bounded_size(normaliser, parts, size):
    tokens = normaliser([" ".join(parts)])
    ranges = WindowCutter(size, normaliser.classes)(tokens).ranges
    assert {at for first, past in ranges for at in range(first, past)} == {
        *range(len(tokens.table))
    }
    assert all(past - first <= size for first, past in ranges)


@given(
    st.sampled_from(["bla ", "Hace sol. ", "hoy toca mates y luego patio "]),
    st.sampled_from([0, 3, 30]),
)
def test_what_stands_between_repeated_filler_is_cut_as_if_alone(normaliser, filler, before):
    said = "nadie quiere sentarse contigo"
    assert (said, 1) in cut(normaliser, f"{filler * before}{said} {filler * 60}", 32)


def test_ordinary_prose_that_repeats_a_phrase_has_no_filler(normaliser):
    tokens = normaliser(
        [
            " ".join(
                f"de vez en cuando {word} x{word} y{word} z{word} v{word}" for word in "bcdfghjk"
            )
        ]
    )
    assert not len(njit(unrepeated)(tokens.table, tokens.bounds)[0])
