"""Stream an xlsx workbook (ECMA-376).

python-calamine allocates the whole extent and has no number formats; openpyxl has merged cells and
hidden rows only when it holds an object for every cell.
"""

import posixpath
import re
from collections.abc import Iterator
from datetime import datetime
from functools import lru_cache, partial, reduce
from xml.etree.ElementTree import Element, TreeBuilder, XMLParser, fromstring
from zipfile import ZipFile

from ..parsing.missing_values import UNCALCULATED_FORMULA
from .worksheet import (
    EPOCH_1900,
    EPOCH_1904,
    MAX_SHEET_COLUMNS,
    NumberStyle,
    Worksheet,
    WorksheetCells,
    classify_number_format,
    format_number_cell,
)

WORKBOOK_PART = "xl/workbook.xml"
BUILT_IN_STYLES: dict[int, NumberStyle] = {
    **dict.fromkeys([9, 10], "percentage"),
    **dict.fromkeys([*range(14, 18), 22, *range(27, 32), 36, *range(50, 59)], "date"),
    **dict.fromkeys([*range(18, 22), *range(32, 36), *range(45, 48)], "duration"),
}
TRUE_ATTRIBUTES = ("1", "true")
ESCAPED_CHARACTER = re.compile("_x(00[0-9A-F]{2})_")
CELL_RANGE = re.compile(r"([A-Z]+)(\d+):[A-Z]+(\d+)")
DIGITS = "0123456789"
CHUNK_BYTES = 16_384


def list_xlsx_worksheets(archive: ZipFile) -> Iterator[Worksheet]:
    workbook = fromstring(archive.read(WORKBOOK_PART))
    paths_by_id, paths_by_type = {}, {}
    for link in fromstring(archive.read("xl/_rels/workbook.xml.rels")):
        path = posixpath.normpath(posixpath.join("/xl", link.attrib["Target"])).lstrip("/")
        if path in archive.NameToInfo:
            paths_by_id[link.get("Id")] = path
            paths_by_type[posixpath.basename(link.attrib["Type"])] = path
    path = paths_by_type.get("sharedStrings", "")
    strings = [*map(_join_text_runs, _stream_elements(archive, path, "*"))] if path else []
    styles = _read_number_styles(archive, paths_by_type.get("styles"))
    properties = workbook.iterfind("{*}workbookPr")
    is_1904 = any(element.get("date1904") in TRUE_ATTRIBUTES for element in properties)
    epoch = EPOCH_1904 if is_1904 else EPOCH_1900
    for sheet in workbook.iterfind("{*}sheets/{*}sheet"):
        link_id = next(value for key, value in sheet.items() if key.endswith("}id"))
        if link_id in paths_by_id:
            yield Worksheet(
                sheet.attrib["name"],
                sheet.get("state", "visible") != "visible",
                partial(_read_cells, archive, paths_by_id[link_id], strings, styles, epoch),
            )


def _stream_elements(archive: ZipFile, path: str, *parent_paths: str) -> Iterator[Element]:
    """Yield and discard the children of `parent_paths`, faster than `iterparse` does."""
    builder = TreeBuilder()
    document, parser = builder.start("document", {}), XMLParser(target=builder)
    with archive.open(path) as member:
        is_finished = False
        while not is_finished:
            chunk = member.read(CHUNK_BYTES)
            if is_finished := not chunk:
                parser.close()
            else:
                parser.feed(chunk)
            complete = slice(None if is_finished else -1)  # The last child may still be open.
            for parent_path in parent_paths:
                if (parent := document.find(parent_path)) is not None:
                    yield from parent[complete]
                    del parent[complete]


def _join_text_runs(string: Element) -> str:
    """Return a string's text without its phonetic guide."""
    if len(string) == 1 and string[0].tag.endswith("}t"):
        text = string[0].text or ""
    else:
        text = "".join(
            run.findtext("{*}t", "") if run.tag.endswith("}r") else run.text or ""
            for run in string
            if run.tag.endswith(("}t", "}r"))
        )
    if "_x" not in text:
        return text
    return ESCAPED_CHARACTER.sub(lambda match: chr(int(match[1], 16)), text)


def _read_number_styles(archive: ZipFile, path: str | None) -> dict[str, NumberStyle]:
    """Return the number style of each cell style, keyed by a cell's `s` attribute."""
    if not path:
        return {}
    root = fromstring(archive.read(path))
    styles = BUILT_IN_STYLES | {
        int(element.attrib["numFmtId"]): classify_number_format(element.get("formatCode", ""))
        for element in root.iterfind("{*}numFmts/{*}numFmt")
    }
    return {
        str(index): styles.get(int(element.get("numFmtId", 0)), "plain")
        for index, element in enumerate(root.iterfind("{*}cellXfs/{*}xf"))
    }


def _read_cells(
    archive: ZipFile, path: str, strings: list[str], styles: dict[str, NumberStyle], epoch: datetime
) -> WorksheetCells:
    @lru_cache(maxsize=100_000)
    def format_value(value: str, cell_type: str, style_index: str) -> str:
        match cell_type:
            case "n":
                return format_number_cell(float(value), styles.get(style_index, "plain"), epoch)
            case "s":
                return strings[int(value)]
            case "b":
                return str(value in TRUE_ATTRIBUTES)
            case "e":
                return ""
        return value

    def read_row(row: Element, namespace: str) -> dict[int, str]:
        texts, column_index, value_tag = {}, -1, f"{namespace}v"
        for cell in row:
            letters, cell_type = cell.get("r", "").rstrip(DIGITS), cell.get("t", "n")
            column_index = _parse_column_letters(letters) if letters else column_index + 1
            if value := cell.findtext(value_tag):
                text = format_value(value, cell_type, cell.get("s", "0"))
            elif (string := cell.find(f"{namespace}is")) is not None:
                text = _join_text_runs(string)
            elif cell.find(f"{namespace}f") is not None and (value is None or cell_type != "str"):
                text = UNCALCULATED_FORMULA
            else:
                continue
            if text:
                texts[column_index] = text
        return texts

    cells, row_index = WorksheetCells(), -1
    for element in _stream_elements(archive, path, "*/{*}sheetData", "*/{*}mergeCells"):
        if element.tag.endswith("}row"):
            row_index = int(element.get("r", row_index + 2)) - 1
            cells.add_row(row_index, read_row(element, element.tag.removesuffix("row")))
            if element.get("hidden") in TRUE_ATTRIBUTES:
                cells.hidden_rows.append(row_index)
        elif merged := CELL_RANGE.fullmatch(element.get("ref", "")):
            cells.merged_ranges.append(
                (int(merged[2]) - 1, int(merged[3]) - 1, _parse_column_letters(merged[1]))
            )
    return cells


@lru_cache(maxsize=MAX_SHEET_COLUMNS)
def _parse_column_letters(letters: str) -> int:
    return reduce(lambda number, letter: 26 * number + ord(letter) - ord("A") + 1, letters, 0) - 1
