"""Documents from files, folders, globs and standard input."""

from crosscurrent.ingest.files.reader import FileReader

__all__ = ["FileReader"]
