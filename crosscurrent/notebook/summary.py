"""A run in a few lines of HTML."""

from html import escape

from crosscurrent.query.analysis import Analysis
from crosscurrent.query.questions import QUESTIONS
from crosscurrent.query.topics import summarise

_ROWS = 8
_LISTS = {
    "The largest topics": ("topics", ["topic", "name", "documents", "sources", "words"]),
    "The most widely covered stories": ("stories", ["story", "headline", "documents", "sources", "first_source"]),
}


def summary(analysis: Analysis, title: str) -> str:
    parts = [f"<p><code>{escape(title)}</code><br>{summarise(analysis)}.</p>"]
    for heading, (question, columns) in _LISTS.items():
        if len(rows := QUESTIONS[question].table(analysis, {"limit": _ROWS})[columns].head(_ROWS)):
            parts.append(f"<p><b>{heading}</b></p>{rows.to_html(index=False, border=0, escape=True)}")
    # The classes keep MathJax from reading a user's dollar signs as formulas.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'
