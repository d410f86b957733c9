"""Stream an OpenDocument spreadsheet."""

import re
from collections.abc import Iterator
from copy import copy
from functools import partial
from xml.etree.ElementTree import Element, iterparse
from zipfile import ZipFile

from ..limits import check_unparsed_shape
from ..parsing.dates import format_duration
from ..parsing.missing_values import UNCALCULATED_FORMULA
from .worksheet import Worksheet, WorksheetCells, format_number_cell

CONTENT_PART = "content.xml"
OFFICE, STYLE, TABLE, TEXT = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}"
    for name in ("office", "style", "table", "text")
)


def list_ods_worksheets(archive: ZipFile) -> Iterator[Worksheet]:
    hidden_styles, cells, row_index = set(), WorksheetCells(), 0
    with archive.open(CONTENT_PART) as member:
        for _, element in iterparse(member):
            if element.tag == f"{TABLE}table-row":
                row_index += _add_rows(cells, element, row_index)
                element.clear()
            elif element.tag == f"{TABLE}table":
                is_hidden = element.get(f"{TABLE}style-name") in hidden_styles
                yield Worksheet(element.get(f"{TABLE}name", ""), is_hidden, partial(copy, cells))
                cells, row_index = WorksheetCells(), 0
            elif element.tag == f"{STYLE}style" and any(
                properties.get(f"{TABLE}display") == "false" for properties in element
            ):
                hidden_styles.add(element.get(f"{STYLE}name"))


def _add_rows(cells: WorksheetCells, row: Element, row_index: int) -> int:
    """Add `row` once for each repetition, and return the number of repetitions."""
    texts, column_index = dict[int, str](), 0
    for cell in row:
        end_index = column_index + int(cell.get(f"{TABLE}number-columns-repeated", 1))
        if text := _format_cell(cell):
            check_unparsed_shape(0, end_index)
            texts.update(dict.fromkeys(range(column_index, end_index), text))
            if (span := int(cell.get(f"{TABLE}number-rows-spanned", 1))) > 1:
                cells.merged_ranges += [
                    (row_index, row_index + span - 1, index)
                    for index in range(column_index, end_index)
                ]
        column_index = end_index
    repeat_count = int(row.get(f"{TABLE}number-rows-repeated", 1))
    if texts:
        check_unparsed_shape(repeat_count, len(texts))
        for index in range(row_index, row_index + repeat_count):
            cells.add_row(index, texts)
            if row.get(f"{TABLE}visibility", "visible") != "visible":
                cells.hidden_rows.append(index)
    return repeat_count


def _format_cell(cell: Element) -> str:
    match cell.get(f"{OFFICE}value-type"):
        case "float" | "currency":
            return format_number_cell(float(cell.attrib[f"{OFFICE}value"]), "plain")
        case "percentage":
            return format_number_cell(float(cell.attrib[f"{OFFICE}value"]), "percentage")
        case "date":
            return cell.attrib[f"{OFFICE}date-value"].replace("T", " ")
        case "time":
            fields = re.findall(r"([\d.]+)([DHMS])", cell.attrib[f"{OFFICE}time-value"])
            seconds = {"D": 86_400, "H": 3600, "M": 60, "S": 1}
            return format_duration(sum(float(count) * seconds[unit] for count, unit in fields))
        case "boolean":
            return str(cell.get(f"{OFFICE}boolean-value", "").lower() == "true")
        case None if cell.get(f"{TABLE}formula") and not len(cell):
            return UNCALCULATED_FORMULA
    for space in cell.iter(f"{TEXT}s"):
        space.text = " "
    paragraphs = ("".join(paragraph.itertext()) for paragraph in cell.findall(f"{TEXT}p"))
    return cell.get(f"{OFFICE}string-value") or "\n".join(paragraphs)
