"""How text becomes words."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, ValidationInfo, field_validator

from crosscurrent.ingest.language.cleaning import clean
from crosscurrent.settings import Settings


def _read_word_list(value: Any, info: ValidationInfo) -> Any:
    """Read the words of a file named relative to the context's `folder`, so that they travel with the job."""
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
    builtin_stop_words: bool = Field(True, description="Drop each language's function words")
    stemming: bool = Field(True, description="Count the forms of a word as one")
    language_rules: bool = Field(True, description="Off, every text is read as English or Chinese")
    learn_boilerplate: bool = Field(True, description="Set aside footers and other text that repeats around documents")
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
