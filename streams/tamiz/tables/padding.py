"""Numbers that Excel shows with leading zeros, such as 7 in the format 000.

calamine does not give a cell's format, so this reads it from the workbook's own XML.
"""

import re
from collections.abc import Iterator
from typing import IO, NamedTuple
from xml.etree import ElementTree
from zipfile import ZipFile, is_zipfile

_STYLES, _BOOK, _LINKS = "xl/styles.xml", "xl/workbook.xml", "xl/_rels/workbook.xml.rels"
_ZEROS = re.compile(r"00+")


class Padded(NamedTuple):
    row: int
    column: int
    width: int


def padded_cells(file: IO[bytes], sheet: str) -> Iterator[Padded]:
    """Positions count from 0. The sheet is read again only if the workbook has such a format."""
    if not is_zipfile(file):  # as an old .xls is not
        return
    with ZipFile(file) as book:
        if _STYLES not in book.namelist() or not (widths := _widths_by_style(book)):
            return
        from xlsxwriter.utility import xl_cell_to_rowcol

        for _, element in ElementTree.iterparse(book.open(_path_of(book, sheet))):
            if element.tag.endswith("}row"):
                for cell in element:
                    if (width := widths.get(cell.get("s", "0"))) and (place := cell.get("r")):
                        row, column = xl_cell_to_rowcol(place)
                        yield Padded(row, column, width)
                element.clear()


def _widths_by_style(book: ZipFile) -> dict[str, int]:
    styles = ElementTree.parse(book.open(_STYLES))
    codes = {f.get("numFmtId"): f.get("formatCode", "") for f in styles.iterfind("*/{*}numFmt")}
    used = (codes.get(style.get("numFmtId"), "") for style in styles.iterfind("{*}cellXfs/{*}xf"))
    return {str(number): len(code) for number, code in enumerate(used) if _ZEROS.fullmatch(code)}


def _path_of(book: ZipFile, sheet: str) -> str:
    sheets = ElementTree.parse(book.open(_BOOK)).iterfind("{*}sheets/{*}sheet")
    listed = {each.get("name"): each.attrib for each in sheets}[sheet]
    link = next(value for name, value in listed.items() if name.endswith("}id"))
    links = ElementTree.parse(book.open(_LINKS)).getroot()
    target = {each.get("Id"): each.attrib["Target"] for each in links}[link]
    return target[1:] if target.startswith("/") else f"xl/{target}"
