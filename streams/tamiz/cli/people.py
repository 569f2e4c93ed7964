"""`tamiz users` and `tamiz erase`."""

import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tamiz.cli import options
from tamiz.cli.terminal import actor, phase, printable
from tamiz.errors import SettingsError
from tamiz.vocabulary import ROLES

if TYPE_CHECKING:
    from tamiz.review.accounts import Account
    from tamiz.review.store import Store

users = typer.Typer(
    help="Manage the dashboard's accounts.", no_args_is_help=True, rich_markup_mode=None
)

_ROLE = typer.Option(metavar="|".join(ROLES), help="What the account may see.")

Name = Annotated[str, typer.Argument(help="The name to sign in with.")]
Communities = Annotated[
    list[str] | None, typer.Option("--community", help="One that it may see. Repeat it for more.")
]
Email = Annotated[str | None, typer.Option(help="Where its notices go.")]
Language = Annotated[str | None, typer.Option(metavar="en|es|ca", help="Of its pages and notices.")]
FromStdin = Annotated[
    bool, typer.Option("--password-stdin", help="Read the password, rather than make one up.")
]


@users.command()
def add(
    name: Name,
    role: Annotated[str, _ROLE],
    communities: Communities = None,
    email: Email = None,
    language: Language = None,
    from_stdin: FromStdin = False,
    config: options.Config = None,
) -> None:
    """Add an account, and print its password once."""
    from tamiz.review import accounts

    wanted = accounts.Account(name, role, tuple(communities or ()), email or "", language or "")
    with opened_store(config, may_be_new=True) as store, _password(from_stdin) as password:
        added = accounts.add(store, actor(), wanted, password)
        print(f"Added to {store.name}: {_described(added)}")


@users.command("list")
def list_(as_json: options.AsJson = False, config: options.Config = None) -> None:
    """List the accounts."""
    from tamiz.review.accounts import all_accounts
    from tamiz.tables.encoding import to_json

    with opened_store(config) as store, store.reading() as connection:
        for account in all_accounts(connection):
            print(to_json(account).decode() if as_json else _described(account))


@users.command()
def change(
    name: Name,
    role: Annotated[str | None, _ROLE] = None,
    communities: Communities = None,
    email: Email = None,
    language: Language = None,
    config: options.Config = None,
) -> None:
    """Change what is given. The communities given replace those that it has."""
    from tamiz.review import accounts

    with opened_store(config) as store:
        with store.reading() as connection:
            was = accounts.named(connection, name)
        wanted = replace(
            was,
            role=role or was.role,
            communities=tuple(communities or (() if role == "admin" else was.communities)),
            email=was.email if email is None else email,
            language=was.language if language is None else language,
        )
        print(f"Changed: {_described(accounts.change(store, actor(), wanted))}")


@users.command()
def password(name: Name, from_stdin: FromStdin = False, config: options.Config = None) -> None:
    """Give an account a new password, and end its sessions."""
    from tamiz.review.accounts import set_password

    with opened_store(config) as store, _password(from_stdin) as new:
        set_password(store, actor(), name, new)
        print("The password is changed, and its sessions have ended.")


@users.command()
def revoke(name: Name, config: options.Config = None) -> None:
    """End an account's sessions."""
    from tamiz.review.accounts import revoke_sessions

    with opened_store(config) as store:
        revoke_sessions(store, actor(), name)
    print("Its sessions have ended.")


@users.command()
def remove(name: Name, config: options.Config = None) -> None:
    """Remove an account. Its decisions stay, under its name."""
    from tamiz.review import accounts

    with opened_store(config) as store:
        accounts.remove(store, actor(), name)
    print("It is removed.")


def erase(
    author: Annotated[str, typer.Option(metavar="ID", help="As the messages' `author` has it.")],
    config: options.Config = None,
    bootstrap_servers: options.BootstrapServers = None,
) -> None:
    """Remove all that a person has written so far from the store and the archive, for good."""
    from tamiz.ops import erase as erasing
    from tamiz.settings import load_settings

    if not author.strip():
        raise SettingsError("--author is empty. Give the id that the person's messages carry.")
    settings = load_settings(config, {"kafka.bootstrap_servers": bootstrap_servers})
    with phase("Erasing") as report:
        for line in erasing.erase(settings, author, actor(), report):
            print(printable(line), flush=True)


@contextmanager
def opened_store(config: Path | None, *, may_be_new: bool = False) -> Iterator["Store"]:
    from tamiz.review.store import Store, file_of
    from tamiz.settings import load_settings

    settings = load_settings(config).store
    if not may_be_new and (path := file_of(settings)) and not path.exists():
        raise SettingsError(
            f"There is no store at {path}. Run this where the dashboard runs, or begin with "
            "`tamiz users add NAME --role admin`."
        )
    with closing(Store(settings)) as store:
        yield store


@contextmanager
def _password(from_stdin: bool) -> Iterator[str]:
    """Never an option's value, which other users of the machine could read."""
    from tamiz.review.accounts import generated_password

    if not from_stdin:
        yield (made_up := generated_password())
        print(f"Password: {made_up}")
    elif sys.stdin.isatty():
        yield typer.prompt("Password", hide_input=True, confirmation_prompt=True)
    else:
        yield sys.stdin.readline().rstrip("\r\n")


def _described(account: "Account") -> str:
    where = f" of {', '.join(account.communities)}" if account.communities else ""
    return printable(f"{account.name}, {account.role}{where}  {account.email}".strip())
