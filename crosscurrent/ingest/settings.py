"""How records are read, and how their text becomes words."""

import io
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import BeforeValidator, Field, ValidationInfo, field_validator

from crosscurrent.ingest.language.cleaning import clean
from crosscurrent.ingest.values import language_code
from crosscurrent.settings import Settings

FileFormat = Literal["csv", "tsv", "jsonl", "json", "parquet", "xlsx", "lines", "document"]
DateOrder = Literal["dmy", "mdy", "ymd"]

MAX_ATTRIBUTES = 100


def _read_word_list(value: Any, info: ValidationInfo) -> Any:
    """A string names a file, relative to the context's `folder`. Its words, not its name, travel with the job."""
    if not isinstance(value, str | Path):
        return value
    path = Path((info.context or {}).get("folder", ""), Path(value).expanduser())
    try:
        return [word for line in path.read_text("utf-8-sig").splitlines() if (word := line.strip())]
    except (OSError, UnicodeError) as error:
        raise ValueError(f'give a list, as in ["one", "two"], or a UTF-8 file with a word a line ({error})') from None


WordList = Annotated[tuple[str, ...], BeforeValidator(_read_word_list)]


class TextSettings(Settings):
    user_words: WordList = Field((), description="Terms that are kept whole: a list, or a file with one a line")
    stop_words: WordList = Field((), description="More words to drop: a list, or a file with one a line")
    builtin_stop_words: bool = Field(True, description="Drop common English and Chinese function words")
    stemming: bool = Field(True, description="Count the forms of an English word as one")
    segmenter: Literal["jieba", "rjieba"] = Field("jieba", description="What splits Chinese; rjieba is faster")

    @field_validator("user_words")
    @classmethod
    def _can_be_matched(cls, terms: tuple[str, ...]) -> tuple[str, ...]:
        for term in terms:
            if not term.strip() or clean(term) != term:
                raise ValueError(f"{term!r} can never match: it is blank, or is dropped as a link, handle or markup")
        return terms

    @field_validator("segmenter")
    @classmethod
    def _is_installed(cls, segmenter: str) -> str:
        if segmenter == "rjieba" and not find_spec("rjieba"):
            raise ValueError("rjieba is not installed: pip install 'crosscurrent[rjieba]'")
        return segmenter


class Fields(Settings):
    """The column that holds each field, where its name is not a usual one. "a.b" is nested; "" is no column."""

    text: str | tuple[str, ...] | None = None  # several columns are joined
    id: str | None = None
    source: str | None = None
    time: str | None = None
    title: str | None = None
    url: str | None = None
    label: str | None = None
    vector: str | None = None
    language: str | None = None


class RecordSettings(Settings):
    fields: Fields = Fields()
    attributes: tuple[str, ...] | None = Field(
        None, max_length=MAX_ATTRIBUTES, description="Your own columns to keep; unset, every flat one"
    )
    language: str | None = Field(None, description="Of documents that state none, such as de; unset, it is detected")
    encoding: str = Field("utf-8", description="Of text files and messages, such as gb18030, big5 or cp1252")
    timezone: str = Field("UTC", description="Of times that state none, such as Asia/Shanghai")
    date_order: DateOrder | None = Field(None, description="How to read dates such as 03/04/2024")
    max_document_characters: int = Field(1_000_000, ge=1, description="A longer document is rejected")
    format: FileFormat | None = Field(None, description="Of files, where their extension does not say")
    delimiter: str | None = Field(None, min_length=1, max_length=1, description="Of CSV files; else the header's")
    sheet: str | None = Field(None, description="The worksheet to read; else the likeliest")

    @field_validator("attributes", mode="before")
    @classmethod
    def _listed_attributes(cls, names: Any) -> Any:
        """So that `--set attributes=stars,region` works."""
        return [name.strip() for name in names.split(",") if name.strip()] if isinstance(names, str) else names

    @field_validator("language")
    @classmethod
    def _is_a_language(cls, language: str | None) -> str | None:
        if language and not language_code(language):
            raise ValueError(f"{language!r} is not a language's code, such as en, de or zh")
        return language_code(language or "")

    @field_validator("encoding")
    @classmethod
    def _is_an_encoding(cls, encoding: str) -> str:
        try:
            io.TextIOWrapper(io.BytesIO(), encoding)
        except LookupError:
            raise ValueError(f"{encoding!r} is not a text encoding, such as utf-8, gb18030 or cp1252") from None
        return encoding

    @field_validator("timezone")
    @classmethod
    def _is_a_zone(cls, timezone: str) -> str:
        try:
            ZoneInfo(timezone)
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise ValueError(f"{timezone!r} is not a time zone's name, such as UTC or Asia/Shanghai") from None
        return timezone
