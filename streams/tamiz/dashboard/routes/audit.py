"""The log of who did what."""

from fastapi import APIRouter, Response

from tamiz.dashboard.rendering import page
from tamiz.dashboard.site import Visitor
from tamiz.dashboard.view import Number
from tamiz.review.audit import entries

router = APIRouter()

_PAGE = 100


@router.get("/audit")
def audit(visit: Visitor, before: Number | None = None) -> Response:
    found = entries(visit.site.store, _PAGE + 1, before)
    return page(visit, "audit", entries=found[:_PAGE], has_more=len(found) > _PAGE)
