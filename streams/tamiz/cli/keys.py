"""`tamiz keys`."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from tamiz.cli import options
from tamiz.cli.people import opened_store
from tamiz.cli.terminal import actor, printable
from tamiz.vocabulary import RIGHTS, USUAL_RATE, USUAL_RIGHTS

if TYPE_CHECKING:
    from tamiz.review.keys import Key

app = typer.Typer(help="Manage the API's keys.", no_args_is_help=True, rich_markup_mode=None)

Name = Annotated[str, typer.Argument(help="What to call it, such as the server that uses it.")]


@app.command()
def add(
    name: Name,
    communities: Annotated[
        list[str] | None,
        typer.Option("--community", show_default="all", help="One that it is for. Repeat it."),
    ] = None,
    rights: Annotated[
        list[str] | None,
        typer.Option(
            "--allow",
            metavar="|".join(RIGHTS),
            show_default=", ".join(USUAL_RIGHTS),
            help="What it may do. Repeat it.",
        ),
    ] = None,
    rate: Annotated[int, typer.Option(help="Texts a second; 0 is no limit.")] = USUAL_RATE,
    config: options.Config = None,
) -> None:
    """Add a key, and print it once. From the first one on, every call needs a key."""
    from tamiz.review import keys

    wanted = keys.Key(name, tuple(communities or ()), tuple(rights or USUAL_RIGHTS), rate)
    with opened_store(config, may_be_new=True) as store:
        key, secret = keys.add(store, actor(), wanted)
    print(f"Added to {store.name}: {_described(key)}", file=sys.stderr)
    print("Every call now needs a key. This one is not shown again:", file=sys.stderr)
    print(secret)


@app.command("list")
def list_(as_json: options.AsJson = False, config: options.Config = None) -> None:
    """List the keys, without their secrets."""
    from tamiz.review.keys import all_keys
    from tamiz.review.outgoing import iso_at
    from tamiz.tables.encoding import to_json

    with opened_store(config) as store, store.reading() as connection:
        for key in all_keys(connection).values():
            revoked_at = key.revoked_at and iso_at(key.revoked_at)
            times = {"added_at": iso_at(key.added_at), "revoked_at": revoked_at}
            print(to_json(key._asdict() | times).decode() if as_json else _described(key))


@app.command()
def revoke(name: Name, config: options.Config = None) -> None:
    """Revoke a key. A running API refuses it within a second."""
    from tamiz.review import keys

    with opened_store(config) as store:
        keys.revoke(store, actor(), name)
    print("It is revoked.")


def _described(key: "Key") -> str:
    where = ", ".join(key.communities) or "every community"
    rate = f"{key.rate:,} texts a second" if key.rate else "any rate"
    state = " (revoked)" if key.revoked_at else ""
    return printable(f"{key.name}{state}: {', '.join(key.rights)}; for {where}; {rate}")
