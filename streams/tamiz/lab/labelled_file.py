"""A user's file of labelled messages."""

from collections import Counter
from collections.abc import Sequence

from tamiz.detect.bundle import SCORE
from tamiz.errors import FileError, suggest
from tamiz.lab.examples import Example, sliced
from tamiz.tables.reading import InputFile
from tamiz.tables.table import Row, Wanted, plain
from tamiz.text.limits import too_long

_LABEL_COLUMNS = "label class flag flagged offensive toxic etiqueta clase classe ofensivo ofensiu"
_OFFENSIVE = (
    "1,true,yes,y,si,verdadero,cert,vertader,offensive,off,toxic,abusive,hate,flagged,"
    "ofensivo,ofensiva,ofensiu,toxico,ofp,ofg"
)
_HARMLESS = (
    "0,false,no,n,falso,fals,not,none,ok,clean,harmless,neutral,normal,not offensive,"
    "non offensive,inoffensive,not toxic,non toxic,no ofensivo,no ofensiva,no ofensiu,"
    "inofensivo,inofensiu,noe"
)
_MEANING = dict.fromkeys(_OFFENSIVE.split(","), True) | dict.fromkeys(_HARMLESS.split(","), False)
_PROBLEMS_SHOWN = 5


def read_labelled(
    file: InputFile, label_column: str | None = None, offensive: Sequence[str] = ()
) -> list[Example]:
    """`offensive` lists the labels that mean so, and then any other is harmless."""
    with file.open() as table:
        rows = list(table.rows)
    if not rows:
        raise FileError(f"{file.name} has no rows.")
    columns = dict.fromkeys([*table.columns, *(name for row in rows[:50] for name in row.cells)])
    columns.pop(table.text_column, None)
    column = Wanted("label", frozenset(_LABEL_COLUMNS.split()), label_column).pick(
        columns, file.name
    )

    labels = [_label(row.cells.get(column)) for row in rows]
    meaning = _MEANING
    if offensive:
        meaning = dict.fromkeys(filter(None, labels), False)
        for given in offensive:
            if _label(given) not in meaning:
                raise FileError(
                    f"No row has the label {given!r}. {suggest(_label(given), meaning)}"
                )
            meaning[_label(given)] = True
    elif unknown := Counter(label for label in labels if label and label not in meaning):
        listed = ", ".join(repr(label[:30]) for label, _ in unknown.most_common(10))
        line = next(row.line for row, label in zip(rows, labels, strict=True) if label in unknown)
        raise FileError(
            f"{file.name}, line {line}: cannot tell which labels in {column!r} mean offensive "
            f"({listed}). Use 1 and 0, or name them with --offensive."
        )

    problems = list(filter(None, map(_problem, rows, labels)))
    if problems:
        listed = "; ".join(problems[:_PROBLEMS_SHOWN])
        raise FileError(f"{file.name} has {len(problems)} bad rows; mend or remove them. {listed}.")
    return [sliced(r.text, {SCORE: meaning[label]}) for r, label in zip(rows, labels, strict=True)]


def _label(cell: object) -> str:
    """The same for 1, "1.0" and "1,00", and for "Sí" and "si"."""
    text = "" if cell is None else str(cell).strip()
    try:
        return f"{float(text.replace(',', '.')):g}"
    except ValueError:
        return plain(text.lower()) or text


def _problem(row: Row, label: str) -> str | None:
    problem = row.problem or too_long(row.text) or (None if label else "it has no label")
    return problem and f"line {row.line}: {problem}"
