"""How records are read."""

import io
from typing import Any, Literal
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import Field, field_validator

from crosscurrent.ingest.language.table import language_code
from crosscurrent.settings import Settings

FileFormat = Literal[
    "csv", "tsv", "jsonl", "json", "parquet", "xlsx", "mail", "lines", "paragraphs", "chat", "document"
]
DateOrder = Literal["dmy", "mdy", "ymd"]
DecimalMark = Literal[".", ","]

MAX_ATTRIBUTES = 100


class Fields(Settings):
    """The column that holds each field, where its name is not a usual one. "a.b" is nested; "" is no column."""

    text: str | tuple[str, ...] | None = None  # several columns are joined
    id: str | None = None
    source: str | None = None
    time: str | tuple[str, str] | None = None  # two are a date and a time of day
    timezone: str | None = None
    title: str | None = None
    url: str | None = None
    label: str | None = None
    vector: str | None = None
    language: str | None = None

    def named(self) -> list[tuple[str, str]]:
        """Return each field with each column that is named for it."""
        return [
            (field, name) for field, names in self if names for name in ([names] if isinstance(names, str) else names)
        ]


class RecordSettings(Settings):
    fields: Fields = Fields()
    attributes: tuple[str, ...] | None = Field(
        None, max_length=MAX_ATTRIBUTES, description="Your own columns to keep; unset, numbers, dates and categories"
    )
    language: str | None = Field(None, description="Of documents that state none, such as de; unset, it is detected")
    encoding: str = Field("utf-8", description="Of text files and messages, such as gb18030, big5 or cp1252")
    timezone: str = Field("UTC", description="Of times that state none, such as Asia/Shanghai")
    date_order: DateOrder | None = Field(None, description="How to read dates such as 03/04/2024")
    decimal_mark: DecimalMark | None = Field(None, description="How to read numbers such as 1.250")
    max_document_characters: int = Field(1_000_000, ge=1, description="A longer document is rejected")
    format: FileFormat | None = Field(None, description="Of files, where their extension does not say")
    delimiter: str | None = Field(None, min_length=1, max_length=1, description="Of CSV files; else the header's")
    sheet: str | None = Field(None, description="The worksheet to read; else the likeliest")

    @field_validator("attributes", mode="before")
    @classmethod
    def _listed_attributes(cls, names: Any) -> Any:
        """Split a string at its commas, so that `--set attributes=stars,region` works."""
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
