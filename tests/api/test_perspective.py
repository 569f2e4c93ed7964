import json
from itertools import pairwise

import pytest
from googleapiclient.errors import HttpError
from hypothesis import given, settings
from hypothesis import strategies as st

import reviewing
from calling import ANALYZE, SUGGEST, Api, comment
from harness import HARMLESS, INSULT
from tamiz.detect.registry import Registry
from tamiz.events.erasure import Erasure, hashed
from tamiz.events.policy import Policy
from tamiz.lab.feedback import read_feedback
from tamiz.review import forgetting, policies
from tamiz.review.outgoing import decisions_after
from tamiz.review.store import now
from tamiz.review.training_rows import all_training_rows
from tamiz.settings import Settings

GERMAN = "Wir sehen uns morgen in der Schule, bring bitte die Bücher mit"
LABELS = {
    "SEVERE_TOXICITY": "severe",
    "IDENTITY_ATTACK": "identity_hate",
    "INSULT": "insult",
    "PROFANITY": "obscene",
    "THREAT": "threat",
    "THREAT_EXPERIMENTAL": "threat",
}


def suggestion(text, community, author=None, **values):
    scores = {name: {"summaryScore": {"value": value}} for name, value in values.items()}
    about = {"communityId": community, "author": author}
    return {"comment": {"text": text}, "attributeScores": scores, **about}


def summaries(answer):
    return {name: of["summaryScore"]["value"] for name, of in answer["attributeScores"].items()}


def test_googles_client_finds_the_server_and_gets_every_production_attribute(api, fast):
    asked = comment(INSULT, *LABELS, languages=["es-ES"], clientToken="m42", doNotStore=True)
    labels = fast.score(INSULT).labels
    assert api.perspective().analyze(body=asked).execute() == {
        "attributeScores": {
            name: {"summaryScore": {"value": labels[label], "type": "PROBABILITY"}}
            for name, label in LABELS.items()
        },
        "languages": ["es-ES"],
        "detectedLanguages": ["es"],
        "clientToken": "m42",
    }
    with pytest.raises(HttpError, match="API key not valid"):
        api.perspective("another").analyze(body=asked).execute()


def test_behind_a_proxy_the_discovery_document_names_the_proxy(api):
    through = {"host": "moderation.example.org", "x-forwarded-proto": "https"}
    found = api.http.get("/$discovery/rest?version=v1alpha1", headers=through).json()
    assert found["rootUrl"] == "https://moderation.example.org/"
    assert api.http.get("/$discovery/rest?version=v9").json()["error"]["status"] == "NOT_FOUND"


def test_a_body_needs_no_content_type_and_may_use_either_case(api):
    body = json.dumps({"comment": {"text": INSULT}, "requested_attributes": {"INSULT": None}})
    answer = api.post(f"{ANALYZE}?alt=json&key={api.key}", key="", content=body)
    assert summaries(answer.json())["INSULT"] > 0.5


def test_spans_are_sentences_in_utf16_and_a_threshold_leaves_scores_out(api, fast):
    parts = ["Hola 👋 ¿qué tal?! ", "Bon dia\n", "¡Eres un idiota!"]
    asked = comment("".join(parts), spanAnnotations=True)
    spans = api.ok(ANALYZE, asked)["attributeScores"]["TOXICITY"]["spanScores"]
    assert [(span["begin"], span["end"]) for span in spans] == [(0, 19), (19, 27), (27, 43)]
    assert [span["score"]["value"] for span in spans] == fast.score_many(parts).scores.tolist()
    asked["requestedAttributes"] = {
        name: {"scoreThreshold": 0.3} for name in ("TOXICITY", "THREAT")
    }
    (left,) = api.ok(ANALYZE, asked)["attributeScores"].values()
    assert left["spanScores"] == spans[2:]
    assert "attributeScores" not in api.ok(ANALYZE, asked | {"comment": {"text": HARMLESS}})


@settings(max_examples=40)
@given(st.text("ab .!?¿\n👋\u0301", min_size=1, max_size=30), st.sampled_from([1, 1, 1, 150]))
def test_spans_cover_any_comment_once(api, text, times):
    asked = comment(text * times, spanAnnotations=True, languages=["es"])
    spans = api.ok(ANALYZE, asked)["attributeScores"]["TOXICITY"]["spanScores"]
    ends = [0, *(span["end"] for span in spans)]
    assert [(span["begin"], span["end"]) for span in spans] == list(pairwise(sorted(set(ends))))
    assert ends[-1] == len((text * times).encode("utf-16-le")) // 2


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("demà ens veiem a classe, porta els apunts", "ca"),
        ("see you tomorrow at school", "en"),
        ("jajaja q risa tio", "es"),
    ],
)
def test_the_language_is_detected(api, text, language):
    assert api.ok(ANALYZE, comment(text))["languages"] == [language]


@pytest.mark.parametrize("text", ["🎃🍂🍁", "3d8, 4d8", "еrеѕ un іdіоtа у un іmbéсіl", "xd"])
def test_emoji_slang_and_disguises_are_not_taken_for_another_language(api, text):
    assert "TOXICITY" in summaries(api.ok(ANALYZE, comment(text)))


@pytest.mark.parametrize(
    ("body", "kind", "said"),
    [
        (comment(""), "COMMENT_EMPTY", "Comment must be non-empty."),
        ({"comment": {"text": "a"}}, "NO_REQUESTED_ATTRIBUTES", "Missing requested_attributes"),
        (comment("ñ" * 10_241), "COMMENT_TOO_LONG", "it has 20482 bytes"),
        (comment("a", "TOXICITY", "SPAM"), "INVALID_REQUEST", "Unknown requested attribute: SPAM"),
        (
            comment("a", "THREAT", languages=["es", "fr"]),
            "LANGUAGE_NOT_SUPPORTED_BY_ATTRIBUTE",
            "Attribute THREAT does not support request languages: fr",
        ),
        (comment(GERMAN), "LANGUAGE_NOT_SUPPORTED_BY_ATTRIBUTE", "request languages: de"),
        (
            comment("a") | {"comment": {"text": "a", "type": "HTML"}},
            "INVALID_REQUEST",
            "PLAIN_TEXT",
        ),
        (
            comment("a") | {"requestedAttributes": {"INSULT": {"scoreType": "RAW"}}},
            "INVALID_REQUEST",
            "PROBABILITY",
        ),
    ],
)
def test_what_cannot_be_scored_gets_perspectives_error(api, body, kind, said):
    answer = api.post(ANALYZE, body)
    error = answer.json()["error"]
    assert (answer.status_code, error["code"], error["status"]) == (400, 400, "INVALID_ARGUMENT")
    assert (error["details"][0]["errorType"], said in error["message"]) == (kind, True)


def test_what_is_unsupported_can_be_dropped_instead(api):
    dropping = {"dropUnsupportedAttributes": True}
    assert list(summaries(api.ok(ANALYZE, comment("hola", "SPAM", "INSULT", **dropping)))) == [
        "INSULT"
    ]
    assert api.ok(ANALYZE, comment(GERMAN, **dropping)).keys() == {"languages", "detectedLanguages"}


def test_a_clients_threshold_can_stand_for_the_policys_and_promotions_are_followed(
    kafka, store, fast, detector
):
    (registry := Registry("tamiz-models")).promote("fast")
    rules = {"sensitivity": "highest", "allowed_words": ("idiota",), "flagged_words": ("clase",)}
    policies.save(store, "test", Policy(community="mar", **rules))
    api = Api(kafka.start("api", API__PERSPECTIVE_THRESHOLD=0.8, WORKER__MODEL=""))
    texts = [HARMLESS, "eres idiota", "hola capullo", "qué tonto", "vaya mierda", "hola"]
    for community in (None, "mar"):
        verdicts = api.ok("/v1/score", {"texts": texts, "community": community})["verdicts"]
        moved = [summaries(api.ok(ANALYZE, comment(t, communityId=community))) for t in texts]
        assert [m["TOXICITY"] >= 0.8 for m in moved] == [v["flagged"] for v in verdicts]
    assert verdicts[-1]["score"] < moved[-1]["TOXICITY"] < 0.8

    registry.promote("default")
    while (model := api.ok("/v1/score", {"text": INSULT})["model"]) == fast.model:
        pass
    assert model == detector.model


def test_suggestions_become_feedback_that_moderators_see_and_can_overrule(api):
    comments, community = api.perspective(), api.new_community()

    def learned():
        rows = all_training_rows(api.store)
        return {row["text"]: row["label"] for row in rows if row["community"] == community}

    def suggest(text, **values):
        return comments.suggestscore(body=suggestion(text, community, **values)).execute()

    assert suggest("me muero de risa", TOXICITY=1) == {"detectedLanguages": ["es"]}
    suggest("me muero de risa", TOXICITY=0)
    suggest("me muero de risa", TOXICITY=0)
    suggest("vete a tu casa, nadie te aguanta", INSULT=0.9)
    suggest("qué bestia eres", THREAT=0, PROFANITY=1)  # which does not say if it offends
    assert learned() == {"me muero de risa": 0, "vete a tu casa, nadie te aguanta": 1}
    examples = read_feedback(Settings(store={"url": api.store.name}), "test", [community])
    assert {example.text: example.truth["score"] for example in examples} == learned()

    with api.store.reading() as connection:
        sent = [i for i in decisions_after(connection, 0, 999).items if community in str(i.event)]
    assert [item.event["state"] for item in sent] == ["confirmed", "wrong", "confirmed"]
    assert {item.event["decided_by"] for item in sent} == {"api:tests"}
    reviewing.decide(api.store, sent[0].case, "confirm")
    suggest("me muero de risa", TOXICITY=0.1)
    assert learned()["me muero de risa"] == 1

    reviewing.add_accounts(api.store, reviewing.ADMIN)
    queue = (
        reviewing.Browser(reviewing.app_on(api.store), reviewing.ADMIN)
        .get(f"/?community={community}")
        .text
    )
    for shown in ("qué bestia eres", "PROFANITY 1, THREAT 0", "Sent as feedback through the API"):
        assert shown in queue


def test_a_suggestion_goes_with_its_authors_erasure(api):
    api.ok(SUGGEST, suggestion("una frase que se borra", None, "u17", TOXICITY=0))
    assert forgetting.erase(api.store, [Erasure("0" * 32, hashed("0" * 32, "u17"), now())]) == 1
    assert "una frase que se borra" not in str(list(all_training_rows(api.store)))


@pytest.mark.parametrize(
    ("scores", "said"),
    [
        ({}, "Missing attribute_scores"),
        ({"SPAM": {"summaryScore": {"value": 1}}}, "Unknown requested attribute: SPAM"),
        ({"INSULT": {}}, "needs summaryScore or spanScores"),
        ({"INSULT": {"summaryScore": {"value": 2}}}, "less than or equal to 1"),
        ({"INSULT": {"spanScores": [{"begin": 0, "score": {"value": 1}}]}}, "both begin and end"),
    ],
)
def test_a_wrong_suggestion_is_explained(api, scores, said):
    status, message = api.refusal(SUGGEST, {"comment": {"text": "a"}, "attributeScores": scores})
    assert (status, said in message) == (400, True), message
