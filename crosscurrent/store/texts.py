"""Reads stored documents' text as the job read it."""

from typing import TYPE_CHECKING

from crosscurrent.store.snapshot import Snapshot

if TYPE_CHECKING:
    from crosscurrent.ingest.text import Tokenizer

TEXT = "if(title IS NULL OR starts_with(text, title), text, title || chr(10) || chr(10) || text)"


def tokenizer_of(snapshot: Snapshot) -> "Tokenizer":
    from crosscurrent.ingest.language.settings import TextSettings
    from crosscurrent.ingest.text import Tokenizer  # slow to load, and most readers of a run never need it

    stored = {"language_rules": False} | snapshot.manifest.settings  # format 1 had none
    return Tokenizer(TextSettings(**{key: stored[key] for key in TextSettings.model_fields if key in stored}))
