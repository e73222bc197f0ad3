"""Reads stored documents' text as the job read it."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from crosscurrent.store.snapshot import Snapshot

if TYPE_CHECKING:
    from crosscurrent.ingest.text import Tokenizer

TEXT = "if(title IS NULL OR starts_with(text, title), text, title || chr(10) || chr(10) || text)"
_BOILERPLATE_PASSAGES = 200  # the commonest


def tokenizer_of(snapshot: Snapshot) -> "Tokenizer":
    from crosscurrent.ingest.language.settings import TextSettings
    from crosscurrent.ingest.text import Tokenizer  # slow to load, and most readers of a run never need it

    stored = {"language_rules": False} | snapshot.manifest.settings  # format 1 had none
    return Tokenizer(TextSettings(**{key: stored[key] for key in TextSettings.model_fields if key in stored}))


def boilerplate_remover(snapshot: Snapshot) -> Callable[[str], str]:
    """A text that has none comes back unchanged."""
    from crosscurrent.ingest.language.cleaning import clean

    query = f"SELECT text FROM stored.boilerplate ORDER BY documents DESC, text LIMIT {_BOILERPLATE_PASSAGES}"
    passages = [passage for (passage,) in snapshot.execute(query).fetchall()]

    def remove(text: str) -> str:
        cleaned = clean(text) if passages else text
        for passage in passages:
            if passage in cleaned:
                text = cleaned = cleaned.replace(passage, "\n\n")
        return text

    return remove
