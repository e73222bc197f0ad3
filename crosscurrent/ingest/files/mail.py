"""Mail: an mbox file, or one message."""

import email
import email.policy
import re
from collections.abc import Iterator, Mapping
from email.errors import MessageError
from email.message import EmailMessage
from functools import partial
from typing import IO

from selectolax.lexbor import LexborHTMLParser

from crosscurrent.ingest.charsets import codec_for
from crosscurrent.ingest.files.rows import Row
from crosscurrent.ingest.records import MALFORMED, Fault, undecodable
from crosscurrent.ingest.settings import RecordSettings

# What lies beyond is left unread. The text comes before a message's attachments.
_READ_BYTES = 8 * 2**20
_LONGEST_HEADER = 5_000  # the standard library's parser is slow on longer ones
_HEADERS = {"message_id": "Message-ID", "from": "From", "to": "To", "subject": "Subject", "date": "Date"}

# An mbox puts this line, with the time of arrival in UTC, before each message.
_SEPARATOR = re.compile(
    rb"From (?:\S.* +(?P<time>\w{3} \w{3} +\d\d? \d\d?:\d\d(?::\d\d)?(?P<inner_zone> \S+)? \d{4}"
    rb"|\w{3}, \d\d? \w{3} \d{4} [\d:]{5,8})(?P<zone> \S+)?|MAILER-DAEMON|-|\S+@\S+)\s*$"
)
_ESCAPED_FROM = re.compile(rb">+From ")
_HEADER_LINE = re.compile(r"[\w-]+:( |$)")
_BLOCKS = "p, div, br, li, tr, td, h1, h2, h3, h4, blockquote"


def is_mbox(lines: list[str]) -> bool:
    return len(lines) > 1 and bool(
        _SEPARATOR.match(lines[0][:300].encode(errors="replace")) and _HEADER_LINE.match(lines[1])
    )


def is_message(lines: list[str]) -> bool:
    names = {line.partition(":")[0].lower() for line in lines}
    return bool(lines and _HEADER_LINE.match(lines[0]) and {"from", "received", "message-id"} & names) and bool(
        {"subject", "date", "return-path"} & names
    )


def mail_rows(stream: IO[bytes], settings: RecordSettings) -> Iterator[Row]:
    """Yield a row for each message, numbered by the message's first line."""
    stream.seek(0)
    message, first = bytearray(), 1
    opening: re.Match[bytes] | None = None
    for number, line in enumerate(iter(partial(stream.readline, _READ_BYTES), b""), 1):
        line = line.removeprefix(b"\xef\xbb\xbf") if number == 1 else line
        if len(line) < 300 and (separator := _SEPARATOR.match(line)) and (opening or not message.strip()):
            if message.strip():
                yield Row(first, _content(message, _arrival(opening), settings))
            message, first, opening = bytearray(), number, separator
        elif len(message) < _READ_BYTES and (message or line.strip()):
            message += line[1:] if opening and _ESCAPED_FROM.match(line) else line
    if message.strip():
        yield Row(first, _content(message, _arrival(opening), settings))


def _arrival(separator: re.Match[bytes] | None) -> str | None:
    if not separator or not separator["time"]:
        return None
    zone = separator["zone"] or (b"" if separator["inner_zone"] else b" +0000")
    return (separator["time"] + zone).decode(errors="replace")


def _content(raw: bytearray, arrived: str | None, settings: RecordSettings) -> Mapping | Fault:
    try:
        message = email.message_from_bytes(raw, policy=email.policy.default)
        written = {name.lower(): value for name, value in reversed(list(message.raw_items()))}
        record = {key: _decoded(written.get(name.lower())) for key, name in _HEADERS.items()}
        return record | {"date": record["date"] or arrived, "body": _body(message, settings)}
    except UnicodeError:
        return undecodable(settings.encoding)._replace(written=bytes(raw))
    except (MessageError, LookupError, ValueError, AttributeError, RecursionError) as error:
        return Fault(MALFORMED, f"it is not a message that can be read ({error})", bytes(raw))


def _decoded(header: str | None) -> str | None:
    """Decode a header as free text, since a strict reading drops what is wrong with an address or a date."""
    return header and str(email.policy.default.header_fetch_parse("Subject", header[:_LONGEST_HEADER])).strip()


def _body(message: EmailMessage, settings: RecordSettings) -> str:
    if (part := message.get_body(("plain", "html"))) is None:
        return ""
    charset = part.get_content_charset() or settings.encoding
    payload = part.get_payload(decode=True)
    text = payload.decode(codec_for(charset)) if isinstance(payload, bytes) else ""
    if part.get_content_subtype() == "html":
        page = LexborHTMLParser(text)
        page.strip_tags(["head", "script", "style"])
        for block in page.css(_BLOCKS):
            block.insert_after("\n")
        text = page.text()
    return text.replace("\r\n", "\n").strip()
