"""Which columns are kept by default: numbers, dates and categories, but no identifier, address, free text or secret."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from crosscurrent.ingest.columns import count_words
from crosscurrent.ingest.language.scripts import normal_form
from crosscurrent.ingest.numbers import NO_NUMBER, read_number

Keeper = Callable[[Any], bool]

_TELLING_VALUES = 20  # fewer cannot show that a column's values never repeat
_CATEGORY_WORDS, _CATEGORY_CHARACTERS = 5, 60

# These patterns see a name as lower-case words with a space between them.
_UNNAMED = re.compile(r"unnamed \d+|column \d+|")
_PRIVATE = re.compile(
    r"""passw|passphrase|secret|cookie|credential|authoriz|authoris|api\ ?key|e\ ?mail
    | kennwort|contraseña|mot\ de\ passe
    | \b(?: pwd|pw|pass$|passcode|pin|otp|token|jwt|bearer|auth|session$|signature|hash|salt|csrf|cvv|cvc|key$
      | \w*(?:token|sessid)|(?:access|private|license|licence)key
      | ids?|idstr|uid|uuid|guid|(?:user|author|customer|account|session|device|order|client|member|open|union)id
      | ssn|social\ security|passport|iban|imei|credit\ card|(?:card|account|licen[cs]e)\ (?:number|no|num)
      | mail|phone|telephone|telefon\w*|teléfono|téléphone|tel|mobile$|(?:mobile|cell|contact)\ (?:number|no)|fax
      | address|addr|adresse|street|zip|zipcode|postcode|postal|plz|ip|ipv[46]|url|uri|link|avatar
      | lat|lon|lng|latitude|longitude|coords?|coordinates|dob|birth\w*
      | (?:first|last|full|given|family|real|sur|nick|user|screen|display)\ ?name
    )\b
    | 密码|密碼|密钥|令牌|身份证|邮箱|郵箱|电话|電話|手机号|手機號
    | 地址|住址|邮编|郵遞區號|姓名|昵称|暱稱|用户名|账号|帳號|编号|編號|单号
    | パスワード|メール|住所|氏名|비밀번호|이메일|전화|주소|пароль|телефон|адрес""",
    re.VERBOSE,
)
_ABOUT_IT = re.compile(r"\b(?:count|type|status|method|country|location|domain|model|brand|score|rating)$|属地")
_PERSON = re.compile(r"(?:(?:user|author|customer|reviewer|sender|contact|owner|from|to|cc|login|handle) ?)?(?:name)?")
_FREE_TEXT = re.compile(r"\b(?:notes?|comments?|remarks?|description|details|text|body|message|reply|bio)$|备注|描述")
_CODE = re.compile(
    r"\b(?:id|idstr|id str|zip|zipcode|postcode|postal|plz|phone|telephone|tel|mobile|code|sku|isbn|ean|upc"
    r"|version|version name|ver|release|build|firmware)(?: number| no)?$"
    r"|\b(?:order|ticket|invoice|case|serial|tracking|booking|reference|customer) (?:number|no)$"
    r"|邮编|郵遞區號|电话|電話|手机号|编号|編號|单号|版本"
)
_TIME = re.compile(r"time|date|stamp|epoch|utc|created|updated|edited|\b(?:ts|at)$|时间|時間|日期")
_DATE = re.compile(
    r"\d{4}[-/.年]\d\d?[-/.月]\d|\d\d?[-/.]\d\d?[-/.](?:\d\d){1,2}\b(?!\.)"
    r"|.{0,12}[A-Za-z]{3}.{0,25}\b(?:19|20)\d\d\b"
)
_ADDRESS_OR_KEY = re.compile(
    r"""[^\s@]@[^\s@]+\.\w | :// | ^www\. | ^(?:Bearer|Basic)\ \S{12} | ^[{\[].*[:,]
    | ^(?:\d{1,3}\.){3}\d{1,3}$ | ^(?:[\da-fA-F]{0,4}:){3,}[\da-fA-F]{1,4}$
    | ^\+\d[\d\ ().-]{7,}$ | ^\(?\d{3}\)?[\ .-]\d{2,4}[\ .-]\d{4}$ | ^(?:\d{4}[\ -]){3}\d{3,4}$
    | (?<![A-Za-z\d])(?=[A-Za-z]*\d)[A-Za-z\d]{16} | [\da-f]{8}-[\da-f]{4}-""",
    re.VERBOSE,
)


def is_code(name: Any) -> bool:
    """Return whether a column's name says that its digits name a thing, as those of a postcode or a version do."""
    return bool(_CODE.search(_words(name)))


def is_private(name: Any) -> bool:
    """Return whether a column is named like a secret, an identifier or an address."""
    return bool(_PRIVATE.search(words := _words(name))) and not _ABOUT_IT.search(words)


def keeper(name: Any, sample: Sequence[Any]) -> Keeper:
    """Return the test that a column's values must pass to be kept, given its name and its first values.

    A category is known by values that repeat. Where too few were seen, as in a stream, it is known by short ones.
    """
    words = _words(name)
    if _UNNAMED.fullmatch(words):
        return lambda value: False
    if is_private(name):
        return lambda value: isinstance(value, bool)
    is_time, has_codes = bool(_TIME.search(words)), is_code(name)
    is_version = has_codes and "version" in words  # which may look like an IP address

    def is_measure(value: Any) -> bool:
        if not isinstance(value, str):
            return True
        return not has_codes and (read_number(value) is not None or (len(value) < 45 and bool(_DATE.match(value))))

    def is_harmless(value: Any) -> bool:
        return not isinstance(value, str) or is_version or not _ADDRESS_OR_KEY.search(value[:500])

    def is_short(value: str) -> bool:
        return len(value) <= _CATEGORY_CHARACTERS and count_words(value) <= _CATEGORY_WORDS * (2 - value.isascii())

    sample = [value for value in sample if not re.fullmatch(NO_NUMBER, str(value))]
    labels = [value for value in sample if not is_measure(value)]
    repeats = 2 * len(set(labels)) <= len(labels) > 0 and not _FREE_TEXT.search(words)
    is_serial = not is_time and all(isinstance(value, int) and abs(value) >= 10**8 for value in sample)
    is_serial = is_serial and len({len(str(value)) for value in sample}) == 1 and len(sample) > 2
    is_unique = len(labels) >= _TELLING_VALUES and len(set(labels)) > 0.8 * len(labels)
    is_numbered = len(set(labels)) == len(labels) > 4 and all(re.search(r"\d{3}", label) for label in labels)
    is_person = bool(_PERSON.fullmatch(words)) and not repeats
    is_free = not repeats and 5 * sum(not is_short(label) for label in labels) > len(labels)
    is_prose = 2 * sum(not is_short(label) and label[-1] in ".!?。！？" for label in labels) > len(labels)
    is_address = 2 * sum(not is_harmless(value) for value in sample) > len(sample)
    if is_serial or is_numbered or is_unique or is_person or is_free or is_prose or is_address:
        return lambda value: False

    def keeps(value: Any) -> bool:
        return is_harmless(value) and (not isinstance(value, str) or repeats or is_short(value) or is_measure(value))

    known = set(filter(keeps, sample))  # the test is slow, and most values come again
    return lambda value: value in known or keeps(value)


def _words(name: Any) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", normal_form("NFKC", str(name)))
    return " ".join(re.findall(r"[^\W_]+", spaced.casefold()))
