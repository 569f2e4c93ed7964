"""The `[fields]` table, which says how a platform's documents become messages."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from tamiz.errors import suggest

_PRESETS = Path(__file__).with_name("presets")

Stored = bool | int | str


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)


def _check_path(path: str) -> str:
    path = path.replace("[]", "")
    if any(not part or part.isdigit() or part[0] == "$" for part in path.split(".")):
        raise ValueError('give a field, such as "user.name", with no position in an array')
    return path


def _check_paths(paths: str | list[str]) -> str | list[str]:
    return _check_path(paths) if isinstance(paths, str) else list(map(_check_path, paths))


FieldPath = Annotated[str, AfterValidator(_check_path)]
FieldPaths = Annotated[str | list[str], AfterValidator(_check_paths)]


def preset(name: Any) -> dict[str, Any]:
    """The sections that a shipped mapping sets."""
    shipped = {path.stem: path for path in _PRESETS.glob("*.toml")}
    if (path := shipped.get(str(name))) is None:
        raise ValueError(f"there is no preset {name!r}. {suggest(str(name), shipped)}")
    return tomllib.loads(path.read_text("utf-8"))


class VisibilityValues(Section):
    public: list[Stored] = ["public"]
    group: list[Stored] = ["group"]
    direct: list[Stored] = ["direct"]

    @model_validator(mode="after")
    def _unambiguous(self) -> Self:
        if len({*self.public, *self.group, *self.direct}) < sum(len({*v}) for _, v in self):
            raise ValueError("a value is listed under two kinds of room")
        return self


class Lookup(Section):
    """The document of `collection` whose `match` equals the message's `key`."""

    collection: str = Field(min_length=1)
    key: FieldPath
    match: FieldPath = "_id"


class Rule(Section):
    """For documents that have all the fields in `has`, and one of the values for each in `when`."""

    when: dict[FieldPath, Stored | list[Stored]] = {}
    has: list[FieldPath] = []
    skip: str | None = None  # the reason that they are counted under
    deleted: bool = False

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if not (self.when or self.has):
            raise ValueError("a rule needs `when` or `has`")
        if bool(self.skip) == self.deleted:
            raise ValueError('a rule needs either skip = "a reason" or deleted = true')
        return self


class Fields(Section):
    preset: str | None = None
    id: FieldPath = "_id"
    text: FieldPaths = Field(default="text", min_length=1)
    community: FieldPaths = "community"
    chat: FieldPaths = "chat"
    chat_name: FieldPaths = "chat_name"
    author: FieldPaths = "author"
    author_name: FieldPaths = "author_name"
    edited_by: FieldPaths = "edited_by"
    thread: FieldPaths = "thread"
    sent_at: FieldPaths = "sent_at"
    edited_at: FieldPaths = "edited_at"
    visibility: FieldPath | None = None
    visibility_values: VisibilityValues = VisibilityValues()
    visibility_if_missing: Literal["public", "group", "direct"] | None = None
    all_public: bool = False
    communities: dict[str, list[str]] = {}
    community_by: FieldPaths = []
    lookups: dict[str, Lookup] = {}
    rules: list[Rule] = []

    @model_validator(mode="before")
    @classmethod
    def _over_the_preset(cls, given: Any) -> Any:
        if not (isinstance(given, dict) and given.get("preset")):
            return given
        merged = preset(given["preset"])["fields"]
        for key, value in given.items():
            if isinstance(value, dict) and isinstance(merged.get(key), dict):
                value = merged[key] | value
            elif key == "rules" and isinstance(value, list):
                value = value + merged.get(key, [])
            merged[key] = value
        return merged

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.visibility and self.all_public:
            raise ValueError("set either visibility or all_public, not both")
        for name in self.lookups:
            chain = [name]
            while (root := self.lookups[chain[-1]].key.partition(".")[0]) in self.lookups:
                if root in chain:
                    raise ValueError(
                        f"the key of the lookup {name} leads back to {root}; give the lookup "
                        "a name that no field of the message has"
                    )
                chain.append(root)
        return self
