"""What a client of the API says that a text is. It becomes a case, as a reported message does."""

from collections.abc import Sequence
from typing import NamedTuple
from uuid import uuid4

from tamiz.review.accounts import Account
from tamiz.review.arrivals import arrival_of
from tamiz.review.cases import load_cases
from tamiz.review.decisions import carry_out, file_report
from tamiz.review.labels import bits_of
from tamiz.review.outgoing import SUGGESTED_MESSAGE
from tamiz.review.store import Store, key_of, storable
from tamiz.review.tables import FLAG
from tamiz.vocabulary import ADMIN

_OF_A_KEY = "api:"  # No account's name has a colon.


class Suggestion(NamedTuple):
    text: str
    author: str
    offends: bool | None  # None leaves it to a moderator
    labels: Sequence[str]
    note: str  # what was said, in the client's own terms


def suggest(store: Store, key_name: str, community: str, suggestion: Suggestion) -> None:
    """The same text is one case. A later suggestion overrules an earlier one, but no person."""
    text, author, offends, labels, note = suggestion
    client = Account(_OF_A_KEY + key_name, ADMIN)
    # The id is published with decisions, so it must say nothing of the text.
    message = {"id": SUGGESTED_MESSAGE + uuid4().hex, "text": text, "author": author}
    with store.writing() as writing:
        arrival = arrival_of(FLAG, message | {"community": community}, writing.now)
        same = map(storable, (SUGGESTED_MESSAGE, community, author, text))
        arrival.message["message_key"] = key_of(*same)
        (case,) = load_cases(writing.connection, client, [file_report(writing, arrival)])
        said = [entry.note for entry in case.history if entry.account.startswith(_OF_A_KEY)]
        if said[-1:] == [note]:
            return
        is_settled = offends is not None and len(said) == len(case.history)
        action = ("confirm" if offends else "wrong") if is_settled else "note"
        carry_out(writing, client, case, action, bits_of(labels), note)
