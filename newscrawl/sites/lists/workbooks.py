"""Reads the sheets of Excel and OpenDocument workbooks into rows."""

from collections.abc import Iterator
from io import BytesIO
from pathlib import Path

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from newscrawl.errors import UsageError
from newscrawl.sites.lists.rows import Row
from newscrawl.sites.lists.tables import sheet_rows
from newscrawl.text import read_bytes


def workbook_sheets(path: Path) -> Iterator[tuple[str, list[Row]]]:
    """The name and the rows of each visible sheet that is not empty."""
    try:
        workbook = CalamineWorkbook.from_filelike(BytesIO(read_bytes(path)))
        for sheet in workbook.sheets_metadata:
            if sheet.visible == SheetVisibleEnum.Visible:
                values = workbook.get_sheet_by_name(sheet.name).to_python(skip_empty_area=False)
                if values:
                    yield sheet.name, sheet_rows([list(map(_text, row)) for row in values])
    except CalamineError as error:
        raise UsageError(
            f"cannot read {path} as a workbook ({error}); save it again, without a password"
        ) from None


def _text(value: object) -> str:
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value).strip()
