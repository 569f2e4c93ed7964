"""Reading the settings from their three sources, and explaining what is wrong with them."""

import os
import re
import tomllib
from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any, get_args, get_origin

import pydantic_settings
from pydantic import ValidationError
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource

from tamiz.errors import SettingsError, suggest
from tamiz.settings.sections import CONFIG_FILE, Settings


def load_settings(config: Path | None = None, flags: Mapping[str, Any] | None = None) -> Settings:
    """`flags` has keys written «section.key»; those that are None were not given."""
    from_file = _read(config or CONFIG_FILE) if config or CONFIG_FILE.exists() else {}
    given: dict[str, Any] = {}
    for name, value in (flags or {}).items():
        if value is not None:
            section, key = name.split(".")
            given.setdefault(section, {})[key] = value

    _refuse_misspelt_sections()

    class Layered(Settings):
        @classmethod
        def settings_customise_sources(
            cls, settings_cls: type[BaseSettings], *_: Any, **sources: PydanticBaseSettingsSource
        ) -> tuple[PydanticBaseSettingsSource, ...]:
            file = pydantic_settings.InitSettingsSource(settings_cls, from_file)
            return sources["init_settings"], sources["env_settings"], file

    try:
        return Layered(**given)
    except ValidationError as error:  # Not chained: it quotes values, which may be passwords.
        raise SettingsError(" ".join(dict.fromkeys(map(_explain, error.errors())))) from None
    except pydantic_settings.SettingsError as error:
        raise SettingsError(f'Wrong TAMIZ_ variable: {error}. Write lists as ["a"].') from None


def _refuse_misspelt_sections() -> None:
    """pydantic-settings passes over a variable whose section it does not know."""
    for name in os.environ:
        found = re.fullmatch(r"TAMIZ_([A-Z]+)_([A-Z]\w*)", name)
        if found and (field := Settings.model_fields.get(found[1].lower())):
            # Kubernetes makes such as TAMIZ_WORKER_PORT, which name no setting.
            if found[2].lower() in dict(field.default):
                meant = f"TAMIZ_{found[1]}__{found[2]}"
                raise SettingsError(f"Unknown variable {name}. Did you mean {meant}?")
        elif found := re.match(r"TAMIZ_(\w+?)__", name):
            for near in get_close_matches(found[1].lower(), Settings.model_fields, 1, cutoff=0.8):
                if near != found[1].lower():
                    raise SettingsError(f"Unknown variable {name}. Did you mean {near.upper()}?")


def _read(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise SettingsError(f"Cannot read {path}: {error.strerror}.") from error
    except ValueError as error:
        fix = " Put its keys under the table that is there already." * ("twice" in str(error))
        raise SettingsError(f"{path} is not valid TOML in UTF-8: {error}.{fix}") from error


def _explain(fault: Mapping[str, Any]) -> str:
    *sections, key = where = [str(part) for part in fault["loc"]]
    if fault["type"] == "extra_forbidden":
        model: Any = Settings
        for section in sections:  # A table of tables, or a list of them, adds a name or a number.
            is_plural = get_origin(model) is not None
            model = get_args(model)[-1] if is_plural else model.model_fields[section].annotation
        homes = [name for name, section in Settings.model_construct() if key in dict(section)]
        hint = f"It belongs under [{homes[0]}]." if homes else suggest(key, model.model_fields)
        return f"Unknown setting {'.'.join(where)}. {hint}"
    cause = fault["msg"].removeprefix("Value error, ")
    if fault["type"] == "string_pattern_mismatch":
        cause = "use letters, digits, '.', '_' or '-'"
    return f"Wrong setting {'.'.join(where[:3])}: {cause.removesuffix('.')}."
