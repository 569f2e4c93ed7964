"""Finding a recipe, and reading it with what it is based on and what the user changes."""

import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from tamiz.detect.detector import SHIPPED_MODELS
from tamiz.errors import TrainingError, suggest
from tamiz.lab.composed.schema import Composition
from tamiz.lab.recipe import Recipe

Table = dict[str, Any]

_FOLDER = SHIPPED_MODELS / "recipes"
_OF_THE_ROWS = {"language", "outputs", "window", "augment"}  # which members must share


def shipped_recipes() -> dict[str, Path]:
    paths = sorted(_FOLDER.rglob("*.toml"))
    return {path.relative_to(_FOLDER).with_suffix("").as_posix(): path for path in paths}


def load_recipe(name: str, changes: Sequence[str] = ()) -> Recipe | Composition:
    """Each change is `key=value`, as a line of TOML, or with bare text for the value."""
    return validated(merged(read_recipe(name), *map(_change, changes)), name)


def load_ensemble_recipe(name: str) -> Recipe:
    if not isinstance(recipe := load_recipe(name), Recipe):
        raise TrainingError(f"The recipe {name} has no [groups]. Give it to `tamiz train`.")
    return recipe


def validated(table: Table, name: str) -> Recipe | Composition:
    try:
        return (Recipe if "groups" in table else Composition).model_validate(table)
    except ValidationError as error:
        faults = (
            f"{'.'.join(map(str, e['loc']))}: {e['msg'].removeprefix('Value error, ')}".strip(": .")
            for e in error.errors()
        )
        raise TrainingError(f"The recipe {name} is wrong. {'; '.join(faults)}.") from error


def read_recipe(name: str, *later: Path) -> Table:
    """`later` are the recipes that include it."""
    shipped = shipped_recipes()
    path = shipped.get(name, (later[-1].parent if later else Path()) / name).resolve()
    if path in later:
        raise TrainingError(f"The recipe {path} includes itself. Change its based_on or members.")
    try:
        table = tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise TrainingError(
            f"There is no recipe {name!r}. Name a TOML file or a shipped one. "
            + suggest(name, shipped)
        ) from error
    except ValueError as error:
        raise TrainingError(f"The recipe {path} is not TOML: {error}.") from error
    base, members = table.pop("based_on", None), table.pop("members", {})
    if not isinstance(members, dict):
        raise TrainingError(f"The recipe {path} is wrong. members: a table of names and recipes.")
    table = merged(read_recipe(str(base), *later, path), table) if base else table
    return with_members(table, {m: read_recipe(str(r), *later, path) for m, r in members.items()})


def with_members(table: Table, members: Mapping[str, Table]) -> Table:
    """Adds their featurisers and heads, as «member-name». The last head takes the member's name."""
    added: Table = {"features": {}, "heads": {}}
    for member, own in members.items():
        if not isinstance(recipe := validated(own, member), Composition):
            raise TrainingError(f"The member {member} has no [heads]. Name another recipe.")
        for key, value in recipe.model_dump(include=_OF_THE_ROWS - table.keys()).items():
            if added.setdefault(key, value) != value:
                raise TrainingError(f"The members differ in {key}. Give the whole recipe one.")
        for name, settings in own.get("features", {}).items():
            added["features"][f"{member}-{name}"] = settings
        for at, (name, head) in enumerate(own["heads"].items(), 1):
            reads = {"reads": [f"{member}-{read}" for read in head.get("reads", [])]}
            added["heads"][member if at == len(own["heads"]) else f"{member}-{name}"] = head | reads
    return merged(added, table) if members else table


def merged(*tables: Mapping[str, Any]) -> Table:
    """A later value takes an earlier one's place, and tables are merged in the same way."""
    found: Table = {}
    for table in tables:
        for key, value in table.items():
            both = isinstance(value, dict) and isinstance(found.get(key), dict)
            found[key] = merged(found[key], value) if both else value
    return found


def _change(written: str) -> Table:
    key, equals, text = written.partition("=")
    if not equals:
        raise TrainingError(f"Write --set as KEY=VALUE, such as language=en, not {written!r}.")
    try:
        value: Any = tomllib.loads(f"value = {text}")["value"]
    except ValueError:
        value = text
    for part in reversed(key.strip().split(".")):
        value = {part: value}
    return dict(value)
