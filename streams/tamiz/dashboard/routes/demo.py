"""The demo's box for writing in the sample chat. No setting turns it on anywhere else."""

from typing import Annotated

from fastapi import APIRouter, Form, Response
from fastapi.responses import JSONResponse

from tamiz.dashboard.rendering import see
from tamiz.dashboard.site import Visitor
from tamiz.text.limits import LONGEST_TEXT

router = APIRouter()

_ROOM = {"community": "institut-mar", "chat": "demo", "visibility": "public"}


@router.post("/demo")
def write(visit: Visitor, text: Annotated[str, Form(max_length=LONGEST_TEXT)]) -> Response:
    assert visit.site.post_to_chat
    visit.site.post_to_chat({**_ROOM, "author": visit.account.name, "text": text})
    said = visit.gettext("Sent. If it is flagged, it will appear here in a moment.")
    return JSONResponse({"message": said}) if visit.is_script else see("/")
