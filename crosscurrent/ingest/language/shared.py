"""What different languages write alike: names and numbers. These link a story's reports across languages."""

import unicodedata

_YEARS = range(1900, 2100)
_LONGEST_NUMBER = 6  # digits; more make an id
_LONGEST_NAME = 32
_CYRILLIC = (
    "аa бb вv гg ґg дd еe єye жzh зz иi іi кk лl мm нn оo пp рr сs тt уu фf хkh цts чch шsh щshch ъ ыy ь эe юyu яya"
)
_GREEK = "αa βv γg δd εe ζz ηi θth ιi κk λl μm νn ξx οo πp ρr σs τt υy φf χch ψps ωo"
_LATIN = "ıi łl øo đd æae œoe"
_ROMANISED = {ord(pair[0]): pair[1:] for pair in f"{_CYRILLIC} {_GREEK} {_LATIN}".split()} | dict.fromkeys(
    range(0x300, 0x370), ""
)


def shared_number(form: str) -> str | None:
    """Return a number in ASCII digits, or None. Years and single digits say too little to be shared."""
    if not form.isdecimal() or len(form) > _LONGEST_NUMBER:
        return None
    return str(number) if (number := int(form)) >= 10 and number not in _YEARS else None


def romanised_name(form: str) -> str | None:
    """Return a capitalised form in plain Latin letters, as English would probably write it."""
    if not form[0].isupper() or len(form) > _LONGEST_NAME:
        return None
    name = form if form.isascii() else unicodedata.normalize("NFKD", form.casefold()).translate(_ROMANISED)
    return name if name.isascii() and name else None
