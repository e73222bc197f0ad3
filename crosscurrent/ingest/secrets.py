"""Secrets in settings: `${NAME}` stands for an environment variable, read only by the process that connects."""

import os
import re
from urllib.parse import urlsplit

from crosscurrent.errors import UserError

HIDDEN = "***"
REFERENCE = re.compile(r"\$\{([A-Za-z_]\w*)\}")
# A long unbroken run of letters and digits, as in the path of a private feed.
_TOKEN = re.compile(r"(?=[A-Za-z]*\d)[A-Za-z\d]{16,}|[\da-fA-F]{8}(?:-[\da-fA-F]{4}){3}-[\da-fA-F]{12}")
_PASSWORD = re.compile(r"^[^/?]*:[^/?@]+@|[?&]\w*(?:pass|pwd|key|token|secret|sig)\w*=[^&]", re.IGNORECASE)
# Any other path may be a secret, however short: some services know a channel by its name alone.
_PLAIN_ADDRESS = re.compile(r"[\w.:\[\]-]+(?:/(?:(?:web)?hooks?|alerts?|events?|notify)?/?)?")


def resolve(value: str) -> str:
    """Return `value` with each `${NAME}` filled in."""

    def look_up(reference: re.Match[str]) -> str:
        if reference[1] not in os.environ:
            raise UserError(f"The settings refer to the environment variable {reference[1]}, which is not set.")
        return os.environ[reference[1]]

    return REFERENCE.sub(look_up, value)


def public_url(url: str) -> str:
    """Return `url` without the parts that may hold a secret: credentials, the query, and tokens in the path."""
    parts = urlsplit(url)
    path = "/".join(HIDDEN if _TOKEN.search(segment) else segment for segment in parts.path.split("/"))
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{path}" + (f"?{HIDDEN}" if parts.query else "")


def storable_url(url: str) -> str:
    """Return `url` whole if it is safe to store, or else its scheme alone. Knowing a URL is often access.

    It can if it is as plain as http://host/hook, or if its writer has put its secrets in `${NAME}`.
    """
    scheme, found, rest = url.partition("://")
    literal = REFERENCE.sub("", rest if found else url)
    is_bare = _TOKEN.search(literal) is None and _PASSWORD.search(literal) is None
    if is_bare and (REFERENCE.search(url) or _PLAIN_ADDRESS.fullmatch(rest)):
        return url
    return f"{scheme if found and scheme.isalnum() else 'https'}://{HIDDEN}"
