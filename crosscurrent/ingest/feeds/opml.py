"""The feeds in an OPML file, which is how feed readers export their subscriptions."""

from pathlib import Path

from selectolax.lexbor import LexborHTMLParser


def read_opml(path: str) -> list[str]:
    """Return the address of each feed, in any folder, or of its site where it has none. Raises ValueError."""
    try:
        content = Path(path).read_bytes()
    except OSError as error:
        raise ValueError(f"cannot read {path}: {error.strerror}") from None
    # Exports are often not well-formed XML, which a parser of HTML does not mind. Only the addresses are decoded.
    text = content.decode("utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8", "replace")
    outlines = [outline.attributes for outline in LexborHTMLParser(text.replace("<title/>", "")).css("outline")]
    urls = ((outline.get("xmlurl") or outline.get("htmlurl") or "").strip() for outline in outlines)
    found = [url.replace("feed://", "http://", 1).removeprefix("feed:") for url in urls if url]
    # A file from elsewhere must not be able to send the environment's secrets anywhere.
    if not (found := [url.replace("${", "$%7B") for url in found if url.lower().startswith(("http://", "https://"))]):
        raise ValueError(f"{path} lists no feeds: an OPML file has an <outline> with an xmlUrl for each")
    return found
