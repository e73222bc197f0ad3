"""The brief: one or two printed pages on a period and a filter, as HTML or Markdown."""

from collections.abc import Mapping

from crosscurrent.dashboard.brief.markdown import to_markdown
from crosscurrent.dashboard.brief.outline import compose
from crosscurrent.dashboard.rendering import STATIC, render
from crosscurrent.errors import UserError
from crosscurrent.query.analysis import Analysis

__all__ = ["render_brief"]


def render_brief(
    analysis: Analysis, format_name: str = "html", by: str | None = None, links: Mapping[str, str] | None = None
) -> str:
    """Render the brief as Markdown, or as a page that loads nothing and runs no script.

    Args:
        analysis: Its focus gives the period and the filter.
        format_name: "html" or "md".
        by: The attribute to split by. By default one with a few values, such as sentiment or stars.
        links: Addresses by label, for a bar above the page that is not printed.
    """
    if format_name not in ("html", "md"):
        raise UserError(f"a brief is written as html or md, not {format_name!r}")
    brief = compose(analysis, by)
    if format_name == "md":
        return to_markdown(brief)
    return render("brief.html", brief=brief, links=links, style=(STATIC / "brief.css").read_text("utf-8"))
