"""Names for topics and themes, taken from their own documents. docs/names.md gives the method."""

from crosscurrent.naming.refreshing import name_unnamed, refresh

__all__ = ["name_unnamed", "refresh"]
