"""Reads seed topics from a spreadsheet: a row for each code, or for each of its examples."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from crosscurrent.errors import UserError
from crosscurrent.ingest.files.formats import find_format, read_rows
from crosscurrent.ingest.settings import RecordSettings

# Of several columns that could hold the name, the first here wins: beside a label, a code is a number.
_NAMES = (
    *("name", "codename", "label", "codelabel", "subtopic", "subcategory", "subtheme", "topic", "category", "theme"),
    *("tag", "issue", "subject", "code", "名称", "标签", "主题", "类别", "编码"),
)
_COLUMNS = {
    "description": re.compile(r"descri|definition|描述|定义|说明"),
    "examples": re.compile(r"example|verbatim|quot|示例|例子|例句"),
    "words": re.compile(r"^(?:key|seed)?words?\d*$|^terms$|关键词"),
}
_SEPARATORS = {"description": r"\0", "examples": r"[\r\n|]+", "words": r"[\r\n|,;，；、]+"}


def read_code_frame(path: Path) -> list[dict[str, Any]]:
    """Return the `[[seed_topics]]` tables that a CSV file or a workbook holds. A text file holds a name a line.

    A row with the same name as another, or with none, adds to that code or to the one above.
    """
    seeds: dict[str, dict[str, list[str]]] = {}
    name = ""
    for row in _rows(path):
        cells = {re.sub(r"[\W_]", "", key).lower(): "" if cell is None else str(cell) for key, cell in row.items()}
        if (column := next((each for each in _NAMES if each in cells), None)) is None:
            raise UserError(f"{path} needs a column called name, label or code. It has: {', '.join(row)}")
        if not (name := " ".join(cells[column].split()) or name):
            continue
        seed = seeds.setdefault(name, {key: [] for key in _COLUMNS})
        for key, pattern in _COLUMNS.items():
            parts = (part for each in filter(pattern.search, cells) for part in re.split(_SEPARATORS[key], cells[each]))
            seed[key] = list(dict.fromkeys([*seed[key], *filter(None, map(str.strip, parts))]))
    if not seeds:
        raise UserError(f"{path} holds no codes")
    return [{"name": name, **seed, "description": " ".join(seed["description"])} for name, seed in seeds.items()]


def _rows(path: Path) -> Iterator[Mapping[str, Any]]:
    settings = RecordSettings()
    try:
        if path.suffix.lower() in (".csv", ".tsv", ".txt"):
            path.read_text("utf-8")
        stream = path.open("rb")
    except OSError as error:
        raise UserError(f"cannot read the seed topics in {path}: {error.strerror}") from None
    except UnicodeError:
        raise UserError(f"{path} is not UTF-8 text. Save it as CSV UTF-8, or as a workbook.") from None
    with stream:
        format_name = "lines" if path.suffix.lower() == ".txt" else find_format(path.name, stream, settings)
        stream.seek(0)
        for number, content, *_ in read_rows(format_name, path, stream, settings):
            if not isinstance(content, Mapping):
                raise UserError(f"{path}, row {number}: {content.detail}")
            yield {"name": content["text"]} if format_name == "lines" else content
