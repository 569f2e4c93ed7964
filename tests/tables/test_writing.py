import csv
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from python_calamine import CalamineWorkbook

from tamiz.errors import FileError
from tamiz.tables import writing

BATCHES = [[{"id": 1, "text": "=1+1", "n": "-5"}], [{"id": 2, "text": "\ud83d", "late": [1]}]]


def write_file(path, batches):
    writing.write_file(path, (writing.packed(batch, writing.is_flat(path)) for batch in batches))


def test_csv_has_every_column_and_no_live_formula():
    write_file(Path("a.csv"), BATCHES)
    assert list(csv.reader(Path("a.csv").read_text("utf-8-sig").splitlines())) == [
        ["id", "text", "n", "late"],
        ["1", "'=1+1", "-5", ""],
        ["2", "\ufffd", "", "[1]"],
    ]


def test_a_workbook_holds_text_as_text():
    write_file(Path("a.xlsx"), BATCHES)
    assert CalamineWorkbook.from_path("a.xlsx").get_sheet_by_index(
        0, load_merged_cells=False
    ).to_python()[1:] == [
        [1, "=1+1", "-5", ""],
        [2, "\ufffd", "", "[1]"],
    ]


def test_parquet_keeps_types_and_falls_back_to_text_for_a_mixed_column():
    write_file(Path("a.parquet"), [[{"id": 1, "x": 1, "big": 2**70}], [{"id": 2, "x": "b"}]])
    assert pq.read_table("a.parquet").to_pydict() == {
        "id": [1, 2],
        "x": ["1", "b"],
        "big": [str(2**70), None],
    }


def test_parquet_rounds_no_long_id():
    write_file(Path("a.parquet"), [[{"a": 2**60 + 1, "b": 2**60 + 1}], [{"a": 1.5, "b": 1}]])
    assert pq.read_table("a.parquet").to_pydict() == {
        "a": [str(2**60 + 1), "1.5"],
        "b": [2**60 + 1, 1],
    }


def test_a_failure_leaves_the_old_file_and_nothing_else(tmp_path):
    Path("a.xlsx").write_text("old")
    with pytest.raises(FileError, match="Excel holds 32,767"):
        write_file(Path("a.xlsx"), [[{"text": "a" * 40_000}]])
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(("name", "message"), [("a.doc", "end its name"), ("no/a.csv", "No such")])
def test_an_unusable_name_is_explained(name, message):
    with pytest.raises(FileError, match=message):
        write_file(Path(name), BATCHES)
