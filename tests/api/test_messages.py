from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import pytest

from calling import MESSAGES, SCORE, Api
from harness import INSULT, PRODUCE, insults, stop, wait_for_log

DENIED = 29  # Kafka's TOPIC_AUTHORIZATION_FAILED


def arrived(api, chat):
    values = api.kafka.values(api.kafka.topics.messages)
    return sorted((value for value in values if value.get("chat") == chat), key=lambda v: v["id"])


def test_every_accepted_message_is_on_the_topic_when_the_answer_comes(api):
    chat = uuid4().hex
    batches = [{"messages": insults(5, 5 * n, chat=chat)} for n in range(20)]
    with ThreadPoolExecutor(10) as pool:
        receipts = list(pool.map(lambda batch: api.ok(MESSAGES, batch), batches))
    assert receipts == [{"accepted": 5, "skipped": []}] * 20
    assert [value["id"] for value in arrived(api, chat)] == sorted(m["id"] for m in insults(100))


def test_what_may_not_be_read_never_reaches_kafka(api):
    chat = uuid4().hex
    messages = [
        {"id": 1, "text": INSULT, "chat": chat, "author": 7},
        {"id": 2, "text": "x" * 60_000, "chat": chat, "visibility": "direct"},
        {"id": 3, "text": INSULT, "chat": chat, "visibility": "group"},
        {"id": chat, "deleted": True, "text": INSULT},
    ]
    receipt = api.ok(MESSAGES, {"messages": messages})
    assert receipt == {"accepted": 3, "skipped": [{"index": 1, "reason": "not public"}]}
    assert arrived(api, chat) == [
        messages[0] | {"id": "1", "visibility": "public"},
        messages[2] | {"id": "3"},
    ]
    (deletion,) = [
        r for r in api.kafka.records(api.kafka.topics.messages) if r.key() == chat.encode()
    ]
    assert b"text" not in deletion.value()


@pytest.mark.parametrize(
    ("bad", "said"),
    [
        ({"id": "b"}, "in message 1 `text` is missing"),
        ({"text": "b"}, "messages.1.id: Field required"),
        ({"id": [], "text": "b"}, "Wrong messages.1.id: "),
        ({"id": "b", "text": "b", "private": True}, "There is no field messages.1.private"),
        ({"id": "b", "text": "b", "visibility": "secret"}, "'public', 'group' or 'direct'"),
    ],
)
def test_one_bad_message_stops_its_batch(api, bad, said):
    chat = uuid4().hex
    status, message = api.refusal(MESSAGES, {"messages": [*insults(1, chat=chat), bad]})
    assert (status, said in message, arrived(api, chat)) == (400, True, []), message


def test_a_key_for_one_community_sends_to_that_one_alone(api):
    key, chat = api.new_key(communities=("mar",)), uuid4().hex
    api.ok(MESSAGES, insults(1, chat=chat)[0], key)
    assert api.refusal(MESSAGES, insults(1, 1, chat=chat, community="sol")[0], key)[0] == 403
    assert api.refusal(MESSAGES, {"id": "m0", "deleted": True}, key)[0] == 403
    api.ok(MESSAGES, insults(1, 1, chat=chat, community="mar")[0])
    sent = [(value["community"], value.get("scoped")) for value in arrived(api, chat)]
    assert sent == [("mar", True), ("mar", None)]


def test_no_acknowledgement_is_no_success_and_scoring_goes_on(mock_kafka):
    api = Api(mock_kafka.start("api", KAFKA__PROPERTIES__MESSAGE_TIMEOUT_MS=2_000))
    first, second, third = insults(3)
    mock_kafka.reject_next(PRODUCE, DENIED)
    status, message = api.refusal(MESSAGES, first)
    assert (status, "grant it in the ACLs" in message) == (503, True), message

    mock_kafka.broker.control("broker_set_down", 1)
    wait_for_log(api.service, "Connection refused")  # with no request to bring it out
    with ThreadPoolExecutor(1) as thread:
        waiting = thread.submit(api.post, MESSAGES, second)
        assert api.ok(SCORE, {"text": INSULT})["flagged"]
    assert (waiting.result().status_code, waiting.result().headers["retry-after"]) == (503, "1")

    mock_kafka.broker.control("broker_set_up", 1)
    assert any(api.post(MESSAGES, third).status_code == 200 for _ in range(10))
    stop(api.service)
    assert {value["id"] for value in mock_kafka.values(mock_kafka.topics.messages)} == {"m2"}
