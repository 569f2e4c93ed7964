import csv
import io
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from tamiz.errors import FileError
from tamiz.tables.reading import InputFile


def read(name, content=None, **options):
    if content is not None:
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    with InputFile(Path(name), **options).open() as table:
        return list(table.rows)


@pytest.mark.parametrize(
    "content",
    [
        'id,text\n007,"hola, año"\n8,NA\n',
        '\ufeffid,text\r\n007,"hola, año"\r\n8,NA',
        'id,text\r007,"hola, año"\r8,NA\r',
        "sep=;\nid;Texto\n007;hola, año\n8;NA\n",
        "id\t MENSAJE \n007\thola, año\n8\tNA\n",
        "Mensajes del chat, enero\n\nid|Texto del mensaje\n007|hola, año\n|\n\n8|NA\n",
        "Text;\nid;commentText\n007;hola, año;;\n;\n8;NA\n",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(content):
    rows = read("a.CSV", content)
    assert [(r.cells["id"], r.text, r.problem) for r in rows] == [
        ("007", "hola, año", None),
        ("8", "NA", None),
    ]


def test_one_column_needs_no_quotes():
    rows = read("a.csv", 'text\nhola, tú; qué\n"a, b"\n\n""\n')
    assert [row.text for row in rows] == ["hola, tú; qué", "a, b", ""]


def test_a_quote_is_text_in_an_unquoted_tsv():
    rows = read("a.tsv", 'id\ttext\n1\t"sí" dijo\n2\t"abre\n3\tfin\n')
    assert [(row.text, row.problem) for row in rows] == [
        ('"sí" dijo', None),
        ('"abre', None),
        ("fin", None),
    ]


def test_two_stray_quotes_do_not_merge_rows_in_silence():
    merged, quoted = read("a.tsv", 'id\ttext\n1\t"abre\n2\tsigue\n3\tmide 5"\n4\t"dos\nlíneas"\n')
    assert "stray quotes" in merged.problem
    assert (quoted.line, quoted.text, quoted.problem) == (5, "dos\nlíneas", None)


def test_a_bad_row_spoils_only_itself_and_has_its_line_number():
    rows = read("a.csv", b'id,text\n1,"two\nlines"\n2,a,b\n3\n4,a\xf1o\n5,"open\n6,fine\n')
    assert [row.line for row in rows] == [2, 4, 5, 6, 7, 8]
    causes = [None, "it has 3", "it has 1", "--encoding cp1252", "not closed", None]
    for row, cause in zip(rows, causes, strict=True):
        assert cause in row.problem if cause else row.problem is None


def test_json_lines():
    lines = ['{"id":12345678901234567890123,"msg":"\\ud83d"}', "", "{", "[]", '{"msg":1}', "{}"]
    first, *bad = read("a.jsonl", "\n".join([*lines, "[" * 10_000]))
    assert (first.text, first.cells["id"]) == ("\ud83d", 12345678901234567890123)
    assert [row.line for row in bad if row.problem] == [3, 4, 5, 6, 7]


def test_plain_text_keeps_every_line():
    assert [row.text for row in read("a.txt", "uno\r\n\na\0b\u2028c")] == ["uno", "", "a\0b\u2028c"]


@pytest.mark.parametrize("name", ["a.csv", "a.txt", "a.jsonl"])
def test_utf_16_is_refused_until_it_is_named(name):
    content = ('{"text":"año"}' if name == "a.jsonl" else "text\naño").encode("utf-16")
    with pytest.raises(FileError, match="--encoding utf-16"):
        read(name, content)
    assert read(name, encoding="utf-16")[-1].text == "año"


def test_a_workbook_with_a_title_and_another_sheet():
    with xlsxwriter.Workbook("a.xlsx") as book:
        book.add_worksheet("notes").write(0, 0, "nothing here")
        sheet = book.add_worksheet("chat")
        for at, row in {0: ["Enero"], 2: ["id", "Missatge"], 3: [7, "hola"], 5: ["08", 12]}.items():
            sheet.write_row(at, 0, row)
    assert [(r.line, r.cells["id"], r.text) for r in read("a.xlsx")] == [
        (4, 7, "hola"),
        (6, "08", "12"),
    ]
    with pytest.raises(FileError, match="Did you mean 'chat'"):
        read("a.xlsx", sheet="chats")


def test_a_workbooks_ids_keep_the_zeros_that_it_shows():
    with xlsxwriter.Workbook("a.xlsx") as book:
        book.add_worksheet("notes")
        sheet, zeros = book.add_worksheet("chat"), book.add_format({"num_format": "000"})
        sheet.write_row("B2", ["id", "text", "likes"])
        sheet.write_column("B3", [7, 1234, "a1"], zeros)
        sheet.write_blank("F9", None, zeros)
        sheet.write_column("C3", ["NA", "null", "007"])
        sheet.write_column("D3", [7, 8, 9], book.add_format({"num_format": "0"}))
    assert [row.cells for row in read("a.xlsx")] == [
        {"id": "007", "text": "NA", "likes": 7},
        {"id": "1234", "text": "null", "likes": 8},
        {"id": "a1", "text": "007", "likes": 9},
    ]


def test_a_message_that_excel_took_for_a_formula_is_not_read_as_empty():
    with xlsxwriter.Workbook("a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column("A1", ["text", None, "dos\r\nlíneas"])
        sheet.write_formula("A2", "=-idiota", None, "#NAME?")
    spoiled, fine = read("a.xlsx")
    assert (spoiled.cells, "formula" in spoiled.problem) == ({"text": "#NAME?"}, True)
    assert (fine.text, fine.problem) == ("dos\r\nlíneas", None)


@pytest.mark.parametrize(
    ("name", "content", "encoding"),
    [
        ("a.txt", "id\tTexto\r\n007\taño\r\n".encode("utf-16"), "utf-16"),
        ("a.csv", "id;Texto;;\r\n007;año;;\r\n".encode("cp1252"), "cp1252"),
        ("a.csv", "\ufeffid,Texto\r\n007,año\r\n", "utf-8"),
    ],
)
def test_each_of_excels_text_formats(name, content, encoding):
    (row,) = read(name, content, encoding=encoding)
    assert (row.cells, row.text) == ({"id": "007", "Texto": "año"}, "año")


def test_a_cell_under_no_name_is_kept():
    assert read("a.csv", "id;text;\n1;a;b\n")[0].cells["column_3"] == "b"


def test_a_txt_is_a_table_only_if_its_header_or_an_option_says_so():
    assert len(read("a.txt", "mensaje\nhola\tqué tal\n")) == 2
    assert len(read("a.txt", text_column="text")) == 2
    assert len(read("a.txt", "id\ttext\n1\thola\n", format="txt")) == 2
    assert read("a.txt", "id\tdicho\n1\thola\n", text_column="dicho")[0].text == "hola"


def test_parquet_with_nanoseconds():
    times = pa.array([1], pa.timestamp("ns"))
    pq.write_table(pa.table({"at": times, "text": ["hola"]}), "a.parquet")
    assert str(read("a.parquet")[0].cells["at"]) == "1970-01-01 00:00:00.000000001"


def test_parquet():
    pq.write_table(pa.table({"id": [1, 2], "body": ["hola", None]}), "a.parquet")
    assert [(row.cells["id"], row.text) for row in read("a.parquet")] == [(1, "hola"), (2, "")]


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("a.csv", "id;dicho\n1;x", {}, r"'id', 'dicho'.*--text-column"),
        ("a.csv", "user,type,dicho\nana,text,x\nbea,text,y", {}, "--text-column"),
        ("a.csv", "message,comment\nx,y", {}, "several columns"),
        ("a.csv", "id,text\n1,x", {"text_column": "body"}, "no column 'body'"),
        ("a.csv", "hola", {}, "needs a header row"),
        ("a.csv", "\r\n", {}, "is empty"),
        ("a.csv", "text", {"encoding": "klingon"}, "no encoding"),
        ("a.json", '[\n {"text": "x"}\n]', {}, "one JSON array"),
        ("a.pdf", "text", {}, "--format"),
        ("a.xlsx", "text", {}, "no readable workbook"),
        ("a.parquet", "text", {}, "no readable Parquet"),
        ("missing.csv", None, {}, "No such file"),
    ],
)
def test_an_unusable_file_is_explained(name, content, options, message):
    with pytest.raises(FileError, match=message):
        read(name, content, **options)


@given(st.lists(st.text(st.sampled_from('a ,;"\t\n\r|ñ\0')), max_size=6), st.sampled_from(",;\t"))
def test_whatever_the_csv_module_writes_is_read_back(texts, separator):
    written = io.StringIO()
    csv.writer(written, delimiter=separator).writerows([("id", "text"), *enumerate(texts)])
    assert [row.text for row in read("a.csv", written.getvalue())] == texts
