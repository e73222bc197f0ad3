"""Where the package's log goes."""

import json
import logging
import sys
from datetime import UTC, datetime

log = logging.getLogger("crosscurrent")


class _Text(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        """Format one line, since a newline in a user's text could forge another. A traceback keeps its own."""
        return super().formatMessage(record).replace("\n", " ")

    def format(self, record: logging.LogRecord) -> str:
        prefix = f"{record.levelname.lower()}: " if record.levelno >= logging.WARNING else ""
        # On a terminal, the line first wipes the progress bar that it would run into.
        return ("\r\x1b[K" if sys.stderr.isatty() else "") + prefix + printable(super().format(record))


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        entry = {"time": time, "level": record.levelname.lower(), "message": super().format(record)}
        return json.dumps(entry, ensure_ascii=False)


def log_to_stderr(verbose: bool, as_json: bool) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Json() if as_json else _Text())
    log.handlers, log.propagate = [handler], False
    log.setLevel(logging.DEBUG if verbose else logging.INFO)


def printable(text: str) -> str:
    """Blank the control characters, but for newlines, so that users' text cannot steer a terminal."""
    return "".join(c if c.isprintable() or c == "\n" else " " for c in text)


def one_line(text: str) -> str:
    """Blank the newlines too, so that users' text cannot pose as a line of ours."""
    return printable(text).replace("\n", " ").rstrip()


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


class Collector(logging.Handler):
    """Holds an actor's warnings until the driver fetches them, since an actor's own output is not shown."""

    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self._lines: list[tuple[int, str]] = []

    def emit(self, record: logging.LogRecord) -> None:
        self._lines.append((record.levelno, record.getMessage()))

    def drain(self) -> list[tuple[int, str]]:
        lines, self._lines = self._lines, []
        return lines
