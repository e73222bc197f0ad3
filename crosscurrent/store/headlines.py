"""A document's headline, as SQL: its title or first line, without the byline and the publisher's name."""

_CHARACTERS = 240
_NAME = r"\p{Lu}[\p{L}.’-]*(?: \p{Lu}[\p{L}.’-]*){1,3}"
_BYLINE = rf"(?:By|BY) {_NAME}(?:(?:,| and) {_NAME})*"
_OPENINGS = (
    r"(?:UPDATE|WRAPUP) \d+-",
    r"(?:BREAKING|WATCH|VIDEO|EXCLUSIVE|JUST IN): ",
    r"[\p{Lu} ,.]{0,30}\((?:AP|AFP|Reuters)\) [-–—] ",
    rf"{_BYLINE}(?: *\n\s*| [-–—|] )",
)
# Each keeps the group before it, which must be long enough to stand alone.
_ENDINGS = (
    r"(.{20,}?) [|*] .*",
    rf"(.{{20,}}?)(?:,| [-–—]) [Bb]y {_NAME}",
    r"(.{20,}?) \((?:VIDEO|PHOTO)S?\)",
    r"(.{8,}?) ?[-_|｜][^-_|｜，。]{0,8}(?:网|报|新闻|频道|客户端)(?:[-_|｜].*)?",
)
_AFTER_DASH = r"(.{20,}?) [-–—] (?:[Tt]he )?((?:\S+ ?){1,5})"
_TELLING_LETTERS = 8  # of what follows a dash: if the source's name has them, they are that name


def with_headline(documents: str) -> str:
    """Return a query that adds `headline` to a relation with `title`, `text` and `source`."""
    line = f"regexp_replace(left(coalesce(nullif(title, ''), text), 1000), '^\\s*(?:{'|'.join(_OPENINGS)})*', '')"
    line = f"trim(regexp_extract({line}, '\\S[^\\r\\n]*'))"
    for ending in _ENDINGS:
        line = f"regexp_replace({line}, '^{ending}$', '\\1')"
    tail = _letters(f"regexp_extract(line, '^{_AFTER_DASH}$', 2)")
    # Other words after a dash stay, since they often say whose claim it is: "Deal is close – Kremlin".
    return f"""
        SELECT * EXCLUDE (line, tail, plain), if(length(plain) <= {_CHARACTERS}, plain,
                   regexp_replace(left(plain, {_CHARACTERS}), '\\s+\\S{{0,30}}$', '') || '…') AS headline
        FROM (SELECT *, left({tail}, {_TELLING_LETTERS}) AS tail,
                     if(length(tail) > 2 AND contains({_letters("source")}, tail),
                        regexp_extract(line, '^{_AFTER_DASH}$', 1), line) AS plain
              FROM (SELECT *, {line} AS line FROM {documents}))"""


def _letters(text: str) -> str:
    return f"regexp_replace(lower({text}), '[^\\pL\\pN]', '', 'g')"
