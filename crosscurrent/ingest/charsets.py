"""The codec for a character set's label, which in practice often stands for a larger set."""

import codecs

# As browsers read these labels, by the name of Python's codec.
_SUPERSETS = {"shift_jis": "cp932", "euc_jp": "euc_jis_2004", "euc_kr": "cp949", "gb2312": "gb18030", "gbk": "gb18030"}
_SUPERSETS |= {"big5": "cp950", "iso2022_jp": "iso2022_jp_ext", "tis-620": "cp874", "iso8859-11": "cp874"}
_SUPERSETS |= {"ascii": "cp1252", "iso8859-1": "cp1252", "iso8859-9": "cp1254"}
_ALIASES = {"windows-31j": "cp932", "windows-874": "cp874", "windows-949": "cp949", "iso-8859-8-i": "iso8859-8"}


def codec_for(label: str) -> str:
    """Return the name of the codec that reads text with this label. Raises LookupError if there is none."""
    label = label.strip().lower().removeprefix("x-")
    name = codecs.lookup(_ALIASES.get(label, label)).name
    return _SUPERSETS.get(name, name)
