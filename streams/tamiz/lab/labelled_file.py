"""A user's file of labelled messages, with one column of labels or several."""

from collections import Counter
from collections.abc import Iterable, Sequence

from tamiz.detect.bundle import SCORE
from tamiz.detect.spans import ABUSE
from tamiz.errors import FileError, suggest
from tamiz.lab.examples import Example, sliced
from tamiz.tables.reading import InputFile
from tamiz.tables.table import Row, Wanted, plain
from tamiz.text.limits import too_long
from tamiz.vocabulary import TOPICS

_LABEL_COLUMNS = "label class flag flagged offensive toxic etiqueta clase classe ofensivo ofensiu"
_OFFENSIVE = (
    "1,true,yes,y,x,si,verdadero,cert,vertader,offensive,off,toxic,abusive,hate,flagged,"
    "ofensivo,ofensiva,ofensiu,toxico,ofp,ofg"
)
_HARMLESS = (
    "0,false,no,n,falso,fals,not,none,ok,clean,harmless,neutral,normal,not offensive,"
    "non offensive,inoffensive,not toxic,non toxic,no ofensivo,no ofensiva,no ofensiu,"
    "inofensivo,inofensiu,noe,ninguno,ninguna,cap"
)
_MEANING = dict.fromkeys(_OFFENSIVE.split(","), True) | dict.fromkeys(_HARMLESS.split(","), False)
# What a column, or a value, may call each of our labels.
_KINDS = {
    name: label
    for label, names in {
        "insult": "insult,insults,insulto,insultos",
        "threat": "threat,threats,amenaza,amenazas,amenaca,amenaces",
        "identity_hate": "identity hate,identity attack,hate speech,odio,odi",
        "sexual_harassment": "sexual harassment,acoso sexual,assetjament sexual",
        "severe": "severe,severe toxic,severe toxicity,grave,greu",
        "obscene": "obscene,swearing,profanity,obsceno,palabrotas,paraulotes",
        "targeted": "targeted",
        "aggressive": "aggressive,agresivo,agressiu",
        # Not «violence» alone, by which a file may mean threats.
        **{topic: f"topic {topic}" for topic in TOPICS},
    }.items()
    for name in names.split(",")
}
_OFFENDING = (*ABUSE, "severe")
_PROBLEMS_SHOWN = 5

Column = list[bool | None]  # None where a cell is empty


def read_labelled(
    file: InputFile, label_columns: Sequence[str] = (), offensive: Sequence[str] = ()
) -> list[Example]:
    """`offensive` lists the labels that mean so, and then any other is harmless."""
    with file.open() as table:
        # A picture or a sticker is exported with no text.
        rows = [row for row in table.rows if row.problem or row.text.strip()]
    if not rows:
        raise FileError(f"{file.name} has no rows with text in {table.text_column!r}.")
    # Before the labels, which a wrong encoding or a broken row would garble.
    _refuse(file, ((row, row.problem or too_long(row.text)) for row in rows))
    columns = dict.fromkeys([*table.columns, *(name for row in rows[:50] for name in row.cells)])
    columns.pop(table.text_column, None)
    chosen = _chosen(list(columns), label_columns, file.name)
    cells = {column: [_label(row.cells.get(column)) for row in rows] for column in chosen}
    overall = [column for column in chosen if len(chosen) == 1 or plain(column) not in _KINDS]
    if offensive and len(overall) != 1:
        raise FileError("--offensive is for one column of labels. Name it with --label-column.")

    truths: list[dict[str, float]] = [{} for _ in rows]
    for column in chosen:
        meaning = _given(cells[column], offensive) if offensive and column in overall else _MEANING
        if len(chosen) == 1 and not offensive:  # Its values may name the kinds.
            meaning = meaning | {name: kind in _OFFENDING for name, kind in _KINDS.items()}
        answers = _answers(file, column, rows, cells[column], meaning)
        if set(cells[column]) == {"x", ""}:  # Whoever ticks leaves the rest empty.
            answers = list(map(bool, answers))
        kind = _KINDS.get(plain(column))
        named = {_KINDS[label] for label in cells[column] if label in _KINDS}
        for truth, label, answer in zip(truths, cells[column], answers, strict=True):
            if answer is None:
                continue
            truth |= {kind: answer} if kind else {}
            # One value names a message's main kind, and does not rule out the others.
            truth |= {_KINDS[label]: True} if label in _KINDS else {}
            truth |= {} if answer else dict.fromkeys(named.intersection(_OFFENDING), False)
            if column in overall or (kind in _OFFENDING and (answer or not overall)):
                truth[SCORE] = truth.get(SCORE) or answer
    if len(chosen) > 1 and len(overall) != 1:
        _untick(truths, cells)

    unlabelled = (row for row, truth in zip(rows, truths, strict=True) if SCORE not in truth)
    _refuse(file, ((row, "it has no label") for row in unlabelled))
    return [sliced(row.text, truth) for row, truth in zip(rows, truths, strict=True)]


def _chosen(columns: list[str], given: Sequence[str], source: str) -> list[str]:
    usual = frozenset(_LABEL_COLUMNS.split())
    if given:
        return list(dict.fromkeys(Wanted("label", usual, n).pick(columns, source) for n in given))
    kinds, wanted = (
        [column for column in columns if plain(column) in _KINDS],
        Wanted("label", usual),
    )
    if not wanted.among(columns) and any(_KINDS[plain(kind)] in _OFFENDING for kind in kinds):
        return kinds
    return [wanted.pick(columns, source), *kinds]


def _given(labels: list[str], offensive: Sequence[str]) -> dict[str, bool]:
    meaning = dict.fromkeys(filter(None, labels), False)
    for given in offensive:
        if _label(given) not in meaning:
            raise FileError(f"No row has the label {given!r}. {suggest(_label(given), meaning)}")
        meaning[_label(given)] = True
    return meaning


def _answers(
    file: InputFile, column: str, rows: list[Row], labels: list[str], meaning: dict[str, bool]
) -> Column:
    if unknown := Counter(label for label in labels if label and label not in meaning):
        first = dict(zip(labels[::-1], rows[::-1], strict=True))
        listed = ", ".join(
            repr(str(first[n].cells[column])[:30]) for n, _ in unknown.most_common(10)
        )
        line = min(first[label].line for label in unknown)
        raise FileError(
            f"{file.name}, line {line}: cannot tell which labels in {column!r} mean offensive "
            f"({listed}). Change them to 1 or 0 or remove their rows; or name the column with "
            "--label-column and the offensive labels with --offensive."
        )
    return list(map(meaning.get, labels))


def _untick(truths: list[dict[str, float]], cells: dict[str, list[str]]) -> None:
    """Where people only tick what applies, and never write a no, an empty cell is one."""
    for column, labels in cells.items():
        if all(_MEANING[label] for label in labels if label):
            for truth in truths:
                truth.setdefault(_KINDS.get(plain(column), SCORE), False)
                truth.setdefault(SCORE, False)


def _label(cell: object) -> str:
    """The same for 1, "1.0" and "1,00", and for "Sí" and "si"."""
    text = "" if cell is None else str(cell).strip()
    try:
        return f"{float(text.replace(',', '.')):g}"
    except ValueError:
        return plain(text.lower()) or text


def _refuse(file: InputFile, causes: Iterable[tuple[Row, str | None]]) -> None:
    if problems := [f"line {row.line}: {cause}" for row, cause in causes if cause]:
        count = f"{len(problems):,} bad rows" if problems[1:] else "a bad row"
        listed = "; ".join(problems[:_PROBLEMS_SHOWN])
        raise FileError(f"{file.name} has {count} to mend or remove: {listed}.")
