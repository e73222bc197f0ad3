"""A filter's text, parsed into a tree. This needs no run, so a job file's filters are checked before it starts."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from lark import Lark, Token, Transformer, UnexpectedInput, UnexpectedToken, v_args
from lark.lark import PostLex

from crosscurrent.errors import UserError

MAX_FILTER_CHARACTERS = 4_000
MAX_FILTER_DEPTH = 40
ATTRIBUTE_PREFIX = "attributes."  # reaches an attribute that has a built-in name

# Word processors curl quotation marks, and Chinese keyboards type full-width punctuation.
_QUOTES = '"“”„＂«»「」'
_BREAK = rf"\s()（）{_QUOTES}"
_END = rf"(?![^{_BREAK},，、])"
_PHRASE = rf"[{_QUOTES}](?:\\.|[^{_QUOTES}\\])*[{_QUOTES}]|['‘](?:[^'’{_QUOTES}]|['’](?=\w))+['’]{_END}"
_GRAMMAR = rf"""
    ?any_of: all_of (_OR all_of)*
    ?all_of: unit (_AND? unit)*
    ?unit: NOT unit -> negation
         | _OPEN any_of _CLOSE
         | NAME values -> field
         | PHRASE -> phrase
         | WORD -> word
    values: value | _OPEN value (_OR value)* _CLOSE
    value: [SIGN] (PHRASE | VALUE)

    _OR.4: /(?:(?i:or)|\|\|?){_END}/
    _AND.4: /(?:(?i:and)|&&?){_END}/
    NOT.4: /(?i:not){_END}|-(?=[^\W\d]|[({_QUOTES}])/
    NAME.3: /(?:{_PHRASE}|[^\W\d][\w.-]*)(?:\s*[:：](?!\/\/)|(?=\s*(?:[<>=＜＞≤≥]|!=)))/
    SIGN.3: /[<>＜＞!=]=|[<>=＜＞≤≥]/
    PHRASE.2: /{_PHRASE}/
    WORD: /(?!(?i:and|or){_END})(?:[^{_BREAK},，、:：]|(?<=\d),(?=\d))(?:[^{_BREAK},，、]|(?<=\d),(?=\d))*/
    VALUE: /(?!(?<=\s)(?:AND|OR|NOT){_END})[^{_BREAK}<>=][^{_BREAK}]*/
    _OPEN: /[(（]/
    _CLOSE: /[)）]/
    %ignore /[\s,，、]+/
"""
_SIGN_SPELLINGS = str.maketrans({"＜": "<", "＞": ">", "≤": "<=", "≥": ">="})


@dataclass(frozen=True)
class Term:
    text: str
    whole: bool  # quoted; a bare word also matches the longer words that it begins


@dataclass(frozen=True)
class Comparison:
    name: str
    sign: str  # =, <, <=, > or >=
    value: str | None  # None stands for *, any value


@dataclass(frozen=True)
class Not:
    operand: "Expression"


@dataclass(frozen=True)
class And:
    operands: tuple["Expression", ...]


@dataclass(frozen=True)
class Or:
    operands: tuple["Expression", ...]


Expression = Term | Comparison | Not | And | Or


def parse_filter(text: str) -> Expression | None:
    """None for a blank filter. A mistake raises a UserError that says where it is."""
    if len(text) > MAX_FILTER_CHARACTERS:
        raise UserError(f"a filter is at most {MAX_FILTER_CHARACTERS:,} characters long")
    text = re.sub("[\0-\x1f\ud800-\udfff\u200b\ufeff]", " ", text)
    if not text.strip():
        return None
    try:
        expression = _parser().parse(text)
    except UnexpectedInput as error:
        raise UserError(f"the filter {_explain(text, error)}") from None
    _require_shallow(expression, MAX_FILTER_DEPTH)  # type: ignore[arg-type]
    return expression  # type: ignore[return-value]


def quoted(value: str) -> str:
    """A name, value or phrase as a filter spells it, for building one: `f"source:{quoted(name)}"`."""
    return '"' + re.sub(rf"[\\{_QUOTES}]", r"\\\g<0>", value) + '"'


def sought_terms(expression: Expression | None) -> list[Term]:
    """The words and phrases that a filter looks for, without those that it rules out."""
    if isinstance(expression, And | Or):
        return [term for operand in expression.operands for term in sought_terms(operand)]
    return [expression] if isinstance(expression, Term) else []


def without_name(where: str, name: str) -> str:
    """The filter less those of its required parts that test this name. Unchanged if there are none."""
    parts = _required_parts(parse_filter(where))
    kept = [part for part in parts if not _tests_name(part, name.casefold())]
    return where if kept == parts else " AND ".join(map(_written, kept))


def _required_parts(expression: Expression | None) -> list[Expression]:
    if isinstance(expression, And):
        return [part for operand in expression.operands for part in _required_parts(operand)]
    return [expression] if expression else []


def _tests_name(expression: Expression, name: str) -> bool:
    """And nothing else."""
    match expression:
        case Comparison():
            return expression.name.casefold().removeprefix(ATTRIBUTE_PREFIX) == name
        case Not(operand):
            return _tests_name(operand, name)
        case And(operands) | Or(operands):
            return all(_tests_name(operand, name) for operand in operands)
    return False


def _written(expression: Expression) -> str:
    match expression:
        case Term(text, whole):
            return quoted(text if whole else f"{text}*")
        case Comparison(name, sign, value):
            return f"{quoted(name)}:{sign}{'*' if value is None else quoted(value)}"
        case Not(operand):
            return f"NOT {_written(operand)}"
    return "(" + (" AND " if isinstance(expression, And) else " OR ").join(map(_written, expression.operands)) + ")"


@v_args(inline=True)
class _TreeBuilder(Transformer):
    def any_of(self, *operands: Expression) -> Expression:
        return Or(operands)

    def all_of(self, *operands: Expression) -> Expression:
        return And(operands)

    def negation(self, _: Token, operand: Expression) -> Expression:
        return Not(operand)

    def phrase(self, token: Token) -> Expression:
        if not (text := _unquoted(token).strip()):
            raise UserError("the filter has quotation marks with nothing between them")
        return Term(text.removesuffix("*") or text, whole=not text.endswith("*"))

    def word(self, token: Token) -> Expression:
        text = token.rstrip("*")
        if not text or "*" in text:
            raise UserError(
                f"the filter has {token.value!r}, but * can only end a word. To find a *, put it in quotes."
            )
        return Term(text, whole=False)

    def value(self, sign: Token | None, token: Token) -> tuple[str, str | None]:
        value = _unquoted(token) if token.type == "PHRASE" else None if token == "*" else token.rstrip(",，、")
        return (sign or "=").translate(_SIGN_SPELLINGS).replace("==", "="), value

    def values(self, *values: tuple[str, str | None]) -> tuple[tuple[str, str | None], ...]:
        return values

    def field(self, token: Token, values: tuple[tuple[str, str | None], ...]) -> Expression:
        name = token.rstrip(":：").rstrip()
        name = _unquoted(name) if re.fullmatch(_PHRASE, name) else name
        tests: list[Expression] = [
            Not(Comparison(name, "=", value)) if sign == "!=" else Comparison(name, sign, value)
            for sign, value in values
        ]
        return tests[0] if len(tests) == 1 else Or(tuple(tests))


class _AmbiguityCheck(PostLex):
    """`refund not received` could be a phrase or a negation, and either guess would quietly give the wrong count."""

    def process(self, stream: Iterator[Token]) -> Iterator[Token]:
        before = last = Token("START", "")
        for token in stream:
            is_plain_not = last.type == "NOT" and last.value not in ("NOT", "-") and before.type not in ("_AND", "_OR")
            if is_plain_not and token.type == "WORD":
                raise UserError(f'the filter has "{last} {token}": write NOT to leave a word out, or quote the phrase')
            before, last = last, token
            yield token


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, start="any_of", parser="lalr", transformer=_TreeBuilder(), postlex=_AmbiguityCheck())


def _unquoted(text: str) -> str:
    return re.sub(rf"\\([\\{_QUOTES}])", r"\1", text[1:-1])


def _explain(text: str, error: UnexpectedInput) -> str:
    if isinstance(error, UnexpectedToken) and error.token.type == "$END":
        if "_CLOSE" in error.interactive_parser.accepts():
            return "has a bracket that is never closed"
        return f"ends too soon: something must follow {text.split()[-1][-30:]!r}"
    place = error.pos_in_stream or 0
    if text[place] in _QUOTES and not re.match(_PHRASE, text[place:]):
        return f"has a quotation mark that is never closed, at character {place + 1}"
    return f"cannot have {text[place:].split()[0][:30]!r} at character {place + 1}"


def _require_shallow(expression: Expression, depth: int) -> None:
    if not depth:
        raise UserError(f"a filter's brackets and NOTs are at most {MAX_FILTER_DEPTH} deep")
    if isinstance(expression, Not | And | Or):
        for operand in (expression.operand,) if isinstance(expression, Not) else expression.operands:
            _require_shallow(operand, depth - 1)
