import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from calling import ANALYZE, MESSAGES, MODERATIONS, SAD, SCORE, comment
from harness import HARMLESS, INSULT, ask, tamiz
from tamiz.events.flag import decide
from tamiz.review.policies import policy_of
from tamiz.vocabulary import RIGHTS

WORDS = ["eres", "idiota", "1nút1l", "puta", "joder", "hola", "👋", ".", "\n", "\0", "ñ", "\ud83d"]
chats = st.lists(st.sampled_from(WORDS) | st.text(max_size=5), max_size=12).map(" ".join)


def without_topics(verdict):
    return {name: value for name, value in verdict.items() if not name.startswith("topic")}


def test_a_text_has_one_score_wherever_it_is_asked_for(api, fast):
    text, identifier = "Hola 👋 eres un 1nút1l", "everywhere"
    api.ok(MESSAGES, {"id": identifier, "text": text})
    api.kafka.start("worker")
    checked = tamiz("check", "--json", "--model", "fast", text)
    flags = api.kafka.values(api.kafka.topics.flags, at_least=1)
    while not (own := [flag for flag in flags if flag["id"] == identifier]):
        flags = api.kafka.values(api.kafka.topics.flags, at_least=len(flags) + 1)
    analysed = api.perspective().analyze(body=comment(text)).execute()
    assert {
        json.loads(checked.stdout)["score"],
        own[0]["score"],
        api.ok(SCORE, {"text": text})["score"],
        analysed["attributeScores"]["TOXICITY"]["summaryScore"]["value"],
        api.openai().moderations.create(input=text).results[0].category_scores.harassment,
    } == {fast.score(text).score}


@settings(max_examples=60)
@given(st.lists(chats, max_size=5))
def test_a_batch_has_the_librarys_verdicts_and_masks_only_their_spans(api, fast, texts):
    body = json.dumps({"texts": texts, "mask": True})  # which escapes half an emoji
    texts = [text.replace("\ud83d", "\ufffd") for text in texts]
    verdicts = api.post(SCORE, content=body).json()["verdicts"]
    for text, verdict, expected in zip(texts, verdicts, fast.score_many(texts), strict=True):
        marked = {at for span in expected.spans for at in range(span.start, span.end)}
        masked = ("*" if at in marked and not c.isspace() else c for at, c in enumerate(text))
        assert verdict == without_topics(expected.to_dict()) | {
            "reason": "model" if expected.flagged else None,
            "policy": 0,
            "masked": "".join(masked),
        }


def test_requests_that_are_scored_together_each_get_their_own_answer(api, fast):
    strict = api.new_community(flagged_words=("clase",))
    asked = [
        {"text": f"{(INSULT, HARMLESS)[n % 2]} {'!' * n}", "community": (strict, None)[n % 3 > 0]}
        for n in range(90)
    ]
    with ThreadPoolExecutor(16) as pool:
        verdicts = list(pool.map(lambda body: api.ok(SCORE, body), asked))
    for body, verdict in zip(asked, verdicts, strict=True):
        own = fast.score(body["text"])
        flagged = own.flagged or bool(body["community"])
        assert (verdict["score"], verdict["flagged"]) == (own.score, flagged)


def test_a_communitys_policy_gives_the_flags_that_the_stream_would(api, fast):
    community = api.new_community(
        sensitivity="low", flag_swearing=True, allowed_words=("idiota",), flagged_words=("zapato",)
    )
    texts = [HARMLESS, "eres idiota", INSULT, "joder, qué frío", "vaya z4pat0"] * 50
    asked = {"texts": texts, "community": community, "mask": True}
    verdicts = api.ok(SCORE, asked)["verdicts"]
    assert [(verdict["reason"], verdict["masked"]) for verdict in verdicts[:5]] == [
        (None, HARMLESS),
        (None, "eres idiota"),
        ("model", "eres un idiota y un *******"),
        ("swearing", "*****, qué frío"),
        ("listed_word", "vaya ******"),
    ]
    with api.store.reading() as connection:
        in_force = {community: policy_of(connection, community)}
    messages = [{"id": "m", "text": text, "community": community, "revision": 0} for text in texts]
    flags, _ = decide(messages, fast.score_many(texts), in_force, fast, datetime.now(UTC))
    for flag, verdict in zip(flags, (v for v in verdicts if v["flagged"]), strict=True):
        del verdict["masked"]
        assert verdict.items() <= flag.items()
    moderated = api.ok(MODERATIONS, {"input": texts[:5], "community": community})["results"]
    assert [result["flagged"] for result in moderated] == [False, False, True, True, True]


def test_a_listed_word_does_not_unmask_the_swearing_beside_it(api):
    for allowed, masked in (
        ((), "*****, qué frío, ******"),
        (("joder",), "joder, qué frío, ******"),
    ):
        community = api.new_community(flagged_words=("patata",), allowed_words=allowed)
        asked = {"text": "joder, qué frío, patata", "community": community, "mask": True}
        verdict = api.ok(SCORE, asked)
        assert (verdict["reason"], verdict["masked"]) == ("listed_word", masked)


def test_topics_go_only_to_a_key_that_is_allowed_them_and_asks(api, fast):
    allowed = api.new_key(rights=RIGHTS)
    assert "topics" not in api.ok(SCORE, {"text": SAD}, allowed)
    assert api.ok(SCORE, {"text": SAD, "topics": True}, allowed)["topics"] == fast.score(SAD).topics
    assert api.refusal(SCORE, {"text": SAD, "topics": True}) == (
        403,
        "This key is not allowed topics. Add one with --allow topics.",
    )
    usual, seen = (api.ok(MODERATIONS, {"input": SAD}, k)["results"][0] for k in (None, allowed))
    assert usual["category_scores"]["self-harm"] == 0
    assert usual["category_applied_input_types"]["self-harm"] == []
    assert seen["category_scores"]["self-harm"] == fast.score(SAD).topics["distress"]
    assert (seen["categories"]["self-harm"], seen["flagged"]) == (True, False)


def test_with_no_broker_store_or_key_the_default_model_scores(bare_api, detector):
    texts = [INSULT, HARMLESS, "nadie te quiere aquí", SAD, f"{HARMLESS}. " * 400 + INSULT]
    verdicts = bare_api.ok(SCORE, {"texts": texts, "topics": True})["verdicts"]
    for verdict, expected in zip(verdicts, detector.score_many(texts), strict=True):
        assert expected.to_dict().items() <= verdict.items()
    (result,) = bare_api.openai("any key").moderations.create(input=SAD).results
    assert result.category_scores.self_harm == 0
    status, message = bare_api.refusal(MESSAGES, {"id": "m1", "text": INSULT})
    assert (status, "bootstrap_servers" in message) == (501, True)
    assert not list(bare_api.service.log_path.parent.glob("tamiz.db*"))
    assert ask(bare_api.service, "/readyz") == (200, "ok\n")


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ({}, "Give either `text`"),
        ({"text": "a", "texts": ["b"]}, "Give either `text`"),
        ({"txt": "a"}, "There is no field txt. Did you mean 'text'?"),
        ({"texts": ["a", 7]}, "Wrong texts.1: Input should be a valid string."),
        (["a"], "Wrong body: Input should be an object."),
        ({"texts": ["a", "b" * 50_001]}, "item 1: the text has 50,001 characters"),
    ],
)
def test_a_wrong_request_is_explained(api, body, said):
    status, message = api.refusal(SCORE, body)
    assert (status, said in message) == (400, True), message


def test_no_text_or_key_is_logged_or_stored(api):
    text = "eres un idiota xilofonista"
    for path, body in ((SCORE, {"text": text}), (ANALYZE, comment(text)), ("/nowhere", {})):
        for sent in (body, {text: text}):
            assert api.post(f"{path}?key={api.key}", sent, key="").status_code in (200, 400, 404)
    metrics = ask(api.service, "/metrics")[1]
    assert 'tamiz_requests_total{path="/v1/score",status="400"}' in metrics
    folder = api.service.log_path.parent
    # Not opened here: closing it would drop this process's locks on the store.
    with api.store.reading() as connection:
        stored = "".join(connection.connection.driver_connection.iterdump())
    for written in (metrics, stored, *(log.read_text() for log in folder.glob("*.log"))):
        assert ("xilofonista" in written, api.key in written) == (False, False)
