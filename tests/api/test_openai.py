import openai
import pytest
from openai.types import ModerationCreateResponse

from calling import MODERATIONS
from harness import HARMLESS, INSULT

THREAT, HATE = "te voy a matar mañana", "los moros son una plaga, fuera de mi país"
UNJUDGED = {"illicit", "illicit/violent", "sexual/minors", "violence/graphic"}
UNJUDGED |= {"self-harm", "self-harm/instructions", "self-harm/intent"}


def test_the_official_client_needs_only_the_address(api, fast, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", f"{api.url}/v1")
    monkeypatch.setenv("OPENAI_API_KEY", api.key)
    texts = [HARMLESS, INSULT, THREAT, HATE]
    raw = openai.OpenAI().moderations.with_raw_response.create(
        input=texts, model="omni-moderation-latest"
    )
    answer = ModerationCreateResponse.model_validate_json(raw.text, strict=True)
    assert answer.model == fast.model
    results = answer.model_dump(by_alias=True)["results"]
    holding = [{name for name, holds in r["categories"].items() if holds} for r in results]
    assert holding[:2] == [set(), {"harassment"}]
    assert holding[2] >= {"harassment", "harassment/threatening", "violence"}
    assert holding[3] >= {"harassment", "hate"}
    for result, verdict in zip(results, fast.score_many(texts), strict=True):
        scores, applied = result["category_scores"], result["category_applied_input_types"]
        assert result["flagged"] == verdict.flagged
        assert scores["hate"] == verdict.labels["identity_hate"]
        assert scores["sexual"] == verdict.labels["sexual_harassment"]
        assert {name for name, kinds in applied.items() if not kinds} == UNJUDGED


def test_parts_are_one_input_and_an_image_is_refused(api):
    parts = [{"type": "text", "text": text} for text in (HARMLESS, INSULT)]
    assert [r.flagged for r in api.openai().moderations.create(input=parts).results] == [True]
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    with pytest.raises(openai.BadRequestError, match="no images") as refusal:
        api.openai().moderations.create(input=[*parts, image])
    assert (refusal.value.code, refusal.value.param) == ("unsupported_input", "input")


def test_the_client_raises_its_own_errors(api):
    with pytest.raises(openai.AuthenticationError) as refusal:
        api.openai("sk-another").moderations.create(input=HARMLESS)
    assert refusal.value.code == "invalid_api_key"
    slow = api.openai(api.new_key(rate=2))
    slow.moderations.create(input=[HARMLESS] * 200)
    with pytest.raises(openai.RateLimitError) as refusal:
        slow.moderations.create(input=HARMLESS)
    assert refusal.value.code == "rate_limit_exceeded"
    assert 1 < int(refusal.value.response.headers["retry-after"]) <= 100


@pytest.mark.parametrize("given", [None, 7, [], ["a", {}], [{"type": "text"}], [{"type": "x"}]])
def test_a_wrong_input_is_named(api, given):
    answer = api.post(MODERATIONS, {"input": given})
    error = answer.json()["error"]
    assert answer.status_code == 400
    assert (error["type"], error["param"]) == ("invalid_request_error", "input")
