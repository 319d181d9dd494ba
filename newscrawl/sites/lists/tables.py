"""Reads text, CSV, TSV and workbooks into rows, whatever the delimiter and the title rows."""

import csv
import re
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from newscrawl.errors import UsageError
from newscrawl.sites.lists.entries import Row, role_of
from newscrawl.sites.values import read_address
from newscrawl.text import read_bytes

SAMPLE_LINES = 200

_DELIMITERS = ("\t", ",", ";", "|", "，")
_COMMENT = re.compile(r'\s*(?:"?#|//\s|sep=.$)')
_TRAILING_COMMENT = re.compile(r"\s+(?:#|//\s).*")

Record = tuple[int, list[str]]  # a line number and its cells


def table_rows(text: str) -> list[Row]:
    lines = text.split("\n")
    sample = [line for line in lines if line.strip() and not _COMMENT.match(line)][:SAMPLE_LINES]
    delimiter = max(_DELIMITERS, key=lambda delimiter: _fit(sample, delimiter))
    return _rows(list(_records(lines, delimiter)), "line")


def workbook_sheets(path: Path) -> Iterator[tuple[str, list[Row]]]:
    """The name and the rows of each visible sheet that is not empty."""
    try:
        workbook = CalamineWorkbook.from_filelike(BytesIO(read_bytes(path)))
        for sheet in workbook.sheets_metadata:
            if sheet.visible == SheetVisibleEnum.Visible:
                values = workbook.get_sheet_by_name(sheet.name).to_python(skip_empty_area=False)
                if values:
                    yield sheet.name, _sheet_rows([list(map(_text, row)) for row in values])
    except CalamineError as error:
        raise UsageError(
            f"cannot read {path} as a workbook ({error}); save it again, without a password"
        ) from None


def _sheet_rows(sheet: list[list[str]]) -> list[Row]:
    records = [record for record in enumerate(sheet, 1) if _has_content(record[1])]
    if all(not any(cells[1:]) for _, cells in records):  # lines of text, pasted into one column
        return table_rows("\n".join(" ".join(cells[:1]) for cells in sheet))
    return _rows(records, "row")


def _rows(records: list[Record], unit: str) -> list[Row]:
    first = next((i for i, (_, cells) in enumerate(records) if _has_address(cells)), len(records))
    position = _header_position(records[: first + 1], first)
    if position is None:
        return _without_header(records, unit)
    header = records[position][1]
    headings = [
        f"{cell} ({i + 1})" if cell and cell in header[:i] else cell or f"column {i + 1}"
        for i, cell in enumerate(header)
    ]
    return [
        Row(f"{unit} {number}", _by_heading(headings, cells))
        for number, cells in records[position + 1 :]
        if cells != header and not _is_comment(cells)
    ]


def _by_heading(headings: list[str], cells: list[str]) -> dict[str, str]:
    """A row may be a lone address, or have a comma too many in the name before the address."""
    column = next((i for i, heading in enumerate(headings) if role_of(heading) == "address"), None)
    if column and len(cells) != len(headings) and not _has_address(cells[column : column + 1]):
        found = next((i for i, cell in enumerate(cells) if read_address(cell)), column)
        if found > column:
            cells = [", ".join(cells[: found - column + 1]), *cells[found - column + 1 :]]
        else:
            cells = [""] * (column - found) + cells
    return dict(zip(headings, cells, strict=False))


def _fit(lines: list[str], delimiter: str) -> tuple[int, int]:
    """The right delimiter sets addresses free on the most lines, and is on the most lines."""
    freed = sum(_has_address(cells) for _, cells in _records(lines, delimiter))
    used = sum(delimiter in line for line in lines)
    return freed, used if used * 2 > len(lines) else 0


def _records(lines: list[str], delimiter: str) -> Iterator[Record]:
    position = 0
    while position < len(lines):
        cells, length = _record_at(lines, position, delimiter)
        if _has_content(cells):
            yield position + 1, cells
        position += length


def _record_at(lines: list[str], position: int, delimiter: str) -> tuple[list[str], int]:
    """A quoted cell may span lines, but a stray quote must not swallow the rows below it."""
    line = lines[position]
    if '"' in line and not line.lstrip().startswith("#"):
        ahead = (f"{line.rstrip(' ')}\n" for line in lines[position : position + 20])
        reader = csv.reader(ahead, delimiter=delimiter, strict=True, skipinitialspace=True)
        try:
            return [cell.strip() for cell in next(reader)], reader.line_num
        except csv.Error:
            pass
    return [cell.strip().strip('"') for cell in line.split(delimiter)], 1


def _has_content(cells: list[str]) -> bool:
    return any(cell.strip("-=:") for cell in cells)


def _is_comment(cells: list[str]) -> bool:
    return _COMMENT.match(cells[0]) is not None


def _has_address(cells: list[str]) -> bool:
    return not _is_comment(cells or [""]) and any(map(read_address, cells))


def _header_position(records: list[Record], first: int) -> int | None:
    """Of the rows above the first address, the last that names the most known columns."""
    width = len(records[first][1]) if first < len(records) else 0
    merits = {}
    for position, (_, cells) in enumerate(records[:first]):
        known = sum(len(cell) < 30 and role_of(cell) is not None for cell in cells)
        filled = sum(map(bool, cells))
        if filled > 1 and (known > 1 or not _is_comment(cells)) and (known or len(cells) == width):
            merits[position] = (known, filled, position)
    return max(merits, key=merits.__getitem__, default=None)


def _without_header(records: list[Record], unit: str) -> list[Row]:
    """Each row's addresses, wherever they stand in it."""
    rows: list[Row] = []
    for number, cells in records:
        if _is_comment(cells):
            continue
        cells = [_TRAILING_COMMENT.sub("", cell) for cell in cells if cell]
        pieces = [piece for cell in cells for piece in _pieces(cell)]
        found = {piece: address for piece in pieces if (address := read_address(piece))}
        if len(found) < len(pieces):  # among other things, only the likeliest is the site
            whole = [piece for piece, address in found.items() if not address.bare]
            found = {piece: found[piece] for piece in (whole or list(found))[:1]}
        if not found and not rows and _is_title(cells):
            continue
        rows += [Row(f"{unit} {number}", {"url": text}) for text in found or [" ".join(cells)]]
    return rows


def _pieces(cell: str) -> list[str]:
    """The words of a cell, unless a space belongs to one address, be it good or broken."""
    words = cell.split()
    if words[0:1] and words[0].endswith("//"):
        return [cell]
    return [word.strip("(),;") if len(words) > 1 else word for word in words]


def _is_title(cells: list[str]) -> bool:
    """Above the first address, only what looks like an attempt at one is a bad row."""
    return not any("://" in cell or (" " not in cell and "." in cell) for cell in cells)


def _text(value: object) -> str:
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value).strip()
