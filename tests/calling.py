"""A `tamiz api` process, and its clients."""

import socket
from contextlib import contextmanager
from uuid import uuid4

import httpx
import openai
from googleapiclient import discovery

from harness import entries, until, wait_for_log
from tamiz.events.policy import Policy
from tamiz.review import keys, policies

SCORE, MESSAGES, MODERATIONS = "/v1/score", "/v1/messages", "/v1/moderations"
ANALYZE, SUGGEST = "/v1alpha1/comments:analyze", "/v1alpha1/comments:suggestscore"
SAD = "ya no quiero vivir, me quiero morir"


def comment(text, *attributes, **more):
    asked = {name: {} for name in attributes or ["TOXICITY"]}
    return {"comment": {"text": text}, "requestedAttributes": asked, **more}


def body_for(path, text):
    return {SCORE: {"text": text}, MODERATIONS: {"input": text}, ANALYZE: comment(text)}[path]


class Api:
    def __init__(self, service, store=None, key=None):
        wait_for_log(service, "api_port")
        self.service, self.store, self.key = service, store, key
        self.port = next(entry["api_port"] for entry in entries(service) if "api_port" in entry)
        self.url = f"http://127.0.0.1:{self.port}"
        self.http = httpx.Client(base_url=self.url, timeout=60, trust_env=False)

    def post(self, path, body=None, key=None, headers=(), **options):
        key = self.key if key is None else key
        bearer = {"authorization": f"Bearer {key}"} if key else {}
        return self.http.post(path, json=body, headers=bearer | dict(headers), **options)

    def ok(self, path, body, key=None):
        answer = self.post(path, body, key)
        assert answer.status_code == 200, answer.text
        return answer.json()

    def refusal(self, path, body=None, key=None, **options):
        """The status and the message."""
        answer = self.post(path, body, key, **options)
        return answer.status_code, answer.json()["error"]["message"]

    def new_key(self, name=None, **granted):
        """Once the server knows it. Asking costs one text of its rate."""
        _, secret = keys.add(self.store, "test", keys.Key(name or uuid4().hex, **granted))
        until(lambda: self.post(SCORE, {}, secret).status_code != 401)
        return secret

    def new_community(self, **rules):
        name = uuid4().hex
        policies.save(self.store, "test", Policy(community=name, **rules))
        until(lambda: self.ok(SCORE, {"text": "", "community": name})["policy"])
        return name

    def openai(self, key=None):
        return openai.OpenAI(base_url=f"{self.url}/v1", api_key=key or self.key, max_retries=0)

    def perspective(self, key=None):
        """As Perspective's own sample builds it."""
        return discovery.build(
            "commentanalyzer",
            "v1alpha1",
            developerKey=key or self.key,
            discoveryServiceUrl=f"{self.url}/$discovery/rest?version=v1alpha1",
            static_discovery=False,
        ).comments()

    @contextmanager
    def connection(self):
        with socket.create_connection(("127.0.0.1", self.port), 60) as connected:
            yield connected
