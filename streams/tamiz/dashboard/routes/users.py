"""The accounts."""

from http import HTTPStatus
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Form, Response

from tamiz.dashboard.known import known_communities
from tamiz.dashboard.rendering import page, see
from tamiz.dashboard.site import Visit, Visitor
from tamiz.dashboard.view import Name
from tamiz.languages import RefusedError
from tamiz.review import accounts
from tamiz.review.accounts import Account
from tamiz.vocabulary import ADMIN, MODERATOR, ROLES

router = APIRouter()

Field = Annotated[Name, Form()]


def _typed(
    name: Field = "",
    role: Field = "",
    email: Field = "",
    language: Field = "",
    community: Annotated[list[Name] | None, Form()] = None,
    other: Field = "",
) -> Account:
    communities = () if role == ADMIN else (*(community or ()), other.strip())
    return Account(name, role, tuple(filter(None, communities)), email, language)


Typed = Annotated[Account, Depends(_typed)]


@router.get("/users")
def users(visit: Visitor) -> Response:
    return _list(visit)


@router.get("/user")
def user(visit: Visitor, name: Name = "") -> Response:
    with visit.site.store.reading() as connection:
        account = accounts.named(connection, name) if name else Account("", MODERATOR)
    return _form(visit, account, is_new=not name)


@router.post("/users/add")
def add(visit: Visitor, typed: Typed) -> Response:
    password = accounts.generated_password()
    try:
        added = accounts.add(visit.site.store, visit.account.name, typed, password)
    except RefusedError as error:
        return _form(visit, typed, is_new=True, error=error.said_in(visit.language))
    return _list(visit, (added.name, password))


@router.post("/users/change")
def change(visit: Visitor, typed: Typed) -> Response:
    try:
        accounts.change(visit.site.store, visit.account.name, typed)
    except RefusedError as error:
        return _form(visit, typed, is_new=False, error=error.said_in(visit.language))
    return (
        see("/")
        if accounts.plain_name(typed.name) == visit.account.name and typed.role != ADMIN
        else see("/users")
    )


@router.post("/users/manage")
def manage(
    visit: Visitor, name: Field, action: Annotated[Literal["password", "revoke", "remove"], Form()]
) -> Response:
    store, actor = visit.site.store, visit.account.name
    if action == "password":
        accounts.set_password(store, actor, name, password := accounts.generated_password())
        return _list(visit, (name, password))
    (accounts.revoke_sessions if action == "revoke" else accounts.remove)(store, actor, name)
    return see("/users")


def _list(visit: Visit, handed_out: tuple[str, str] | None = None) -> Response:
    with visit.site.store.reading() as connection:
        return page(
            visit, "users", accounts=accounts.all_accounts(connection), handed_out=handed_out
        )


def _form(visit: Visit, account: Account, *, is_new: bool, error: str | None = None) -> Response:
    offered = list(dict.fromkeys(filter(None, [*account.communities, *known_communities(visit)])))
    status = HTTPStatus.BAD_REQUEST if error else HTTPStatus.OK
    return page(
        visit,
        "user",
        status,
        account=account,
        is_new=is_new,
        communities=offered,
        roles=ROLES,
        error=error,
    )
