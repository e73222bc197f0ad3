"""Reads stored documents' text as the job read it."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING

from crosscurrent.store.snapshot import Snapshot

if TYPE_CHECKING:
    from crosscurrent.ingest.text import Tokenizer

TEXT = "if(title IS NULL OR starts_with(text, title), text, title || chr(10) || chr(10) || text)"
_BOILERPLATE_PASSAGES = 200  # the commonest
_WORD = re.compile("[A-Za-z]+")


def tokenizer_of(snapshot: Snapshot) -> "Tokenizer":
    from crosscurrent.ingest.language.settings import TextSettings
    from crosscurrent.ingest.text import Tokenizer  # slow to load, and most readers of a run never need it

    stored = {"language_rules": False} | snapshot.manifest.settings  # format 1 had none
    return Tokenizer(TextSettings(**{key: stored[key] for key in TextSettings.model_fields if key in stored}))


def boilerplate_remover(snapshot: Snapshot) -> Callable[[str], str]:
    """Return a function that cuts the run's boilerplate out of a text. One that has none comes back unchanged."""
    from crosscurrent.ingest.language.cleaning import clean

    query = f"SELECT text FROM stored.boilerplate ORDER BY documents DESC, text LIMIT {_BOILERPLATE_PASSAGES}"
    passages = [passage for (passage,) in snapshot.execute(query).fetchall()]

    # Cleaning is slow, and leaves words as they are. So a text is cleaned only if it has a passage's longest word.
    hints = {max(_WORD.findall(passage), key=len, default="") for passage in passages}

    def remove(text: str) -> str:
        if not any(hint in text for hint in hints):
            return text
        cleaned = clean(text)
        for passage in passages:
            if passage in cleaned:
                text = cleaned = cleaned.replace(passage, "\n\n")
        return text

    return remove
