"""A run in a few lines of HTML."""

from html import escape

from crosscurrent.logs import counted
from crosscurrent.store.snapshot import Snapshot

_ROWS = 8
_TOPICS = f"""
    SELECT topic, name, documents, sources, words FROM topics WHERE NOT hidden AND documents > 0
    ORDER BY documents DESC, topic LIMIT {_ROWS}"""
_STORIES = f"""
    SELECT story, headline, documents, sources, first_source AS "first in" FROM stories WHERE announced IS NOT NULL
    ORDER BY sources DESC, documents DESC, story LIMIT {_ROWS}"""


def summary(snapshot: Snapshot, title: str) -> str:
    documents, entries = snapshot.manifest.progress.documents, snapshot.catalogue.entries.values()
    counts = (
        f"{counted(sum(documents.values()), 'document')} from {counted(sum(map(bool, documents.values())), 'source')}, "
        f"in {counted(len(entries), 'topic')} and {counted(len({entry.theme for entry in entries}), 'theme')}."
    )
    parts = [f"<p><code>{escape(title)}</code><br>{counts}</p>"]
    for heading, query in (("The largest topics", _TOPICS), ("The most widely covered stories", _STORIES)):
        if len(rows := snapshot.execute(query).df()):
            parts.append(f"<p><b>{heading}</b></p>{rows.to_html(index=False, border=0, escape=True)}")
    # The classes keep MathJax from reading a user's dollar signs as formulas.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'
