"""A filter's text, parsed into a tree. This needs no run, so a job file's filters are checked before it starts."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache

from lark import Lark, Token, Transformer, UnexpectedInput, UnexpectedToken, v_args
from lark.lark import PostLex

from crosscurrent.errors import UserError

MAX_FILTER_CHARACTERS = 4_000
MAX_FILTER_DEPTH = 40
MAX_FILTER_TESTS = 100
MAX_WORDS_BETWEEN = 50
ATTRIBUTE_PREFIX = "attributes."  # reaches an attribute that has a built-in name

# Word processors curl quotation marks, and Chinese keyboards type full-width punctuation.
_QUOTES = '"“”„＂«»「」'
_BREAK = rf"\s()（）{_QUOTES}"
_END = rf"(?![^{_BREAK},，、])"
_PHRASE = rf"[{_QUOTES}](?:\\.|[^{_QUOTES}\\])*[{_QUOTES}]|['‘](?:[^'’{_QUOTES}]|['’](?=\w))+['’]{_END}"
_GRAMMAR = rf"""
    ?any_of: all_of (_OR all_of)*
    ?all_of: pair (_AND? pair)*
    ?pair: unit (NEAR unit)*
    ?unit: NOT unit -> negation
         | SCOPE unit -> scoped
         | _OPEN any_of _CLOSE
         | NAME values -> field
         | PHRASE -> phrase
         | WORD -> word
    values: value | _OPEN value (_OR value)* _CLOSE
    value: [SIGN] (PHRASE | RANGE | VALUE)

    _OR.4: /(?:(?i:or)|\|\|?|或者?){_END}/
    _AND.4: /(?:(?i:and)|&&?|并?且){_END}/
    NOT.4: /(?i:not){_END}|-(?=[^\W\d]|[({_QUOTES}])/
    NEAR.4: /(?:(?i:near) ?\/ ?\d+|NEAR){_END}/
    SCOPE.4: /(?i:title|exact)\s*[:：](?!\s*\*{_END})/
    NAME.3: /(?:{_PHRASE}|[^\W\d][\w.-]*)(?:\s*[:：](?!\/\/)|(?=\s*(?:[<>=＜＞≤≥]|!=)))/
    SIGN.3: /[<>＜＞!=]=|[<>=＜＞≤≥]/
    PHRASE.2: /{_PHRASE}/
    WORD: /(?!(?i:and|or){_END})(?:[^{_BREAK},，、:：]|(?<=\d),(?=\d))(?:[^{_BREAK},，、]|(?<=\d),(?=\d))*/
    RANGE.2: /\d[\d.]* (?:(?i:to)|[-–]) \d[\d.]*{_END}|\[\S+ (?i:to) \S+\]/
    VALUE: /(?!(?<=\s)(?:AND|OR|NOT){_END})[^{_BREAK}<>=][^{_BREAK}]*/
    _OPEN: /[(（]/
    _CLOSE: /[)）]/
    %ignore /[\s,，、]+/
"""
_USUAL_WORDS_BETWEEN = 10
# Operators of other search engines. As words they would find nothing, which looks like an answer.
_FOREIGN_OPERATOR = re.compile(
    r"(?i:(?:o?near|within|around|adj|pre|[nw])/\d*|near\d+)|XOR|AROUND|WITHIN|[!\[{~^].*|.*\w(?:[~^][\d.]*|\|+\w.*)"
)
_SIGN_SPELLINGS = str.maketrans({"＜": "<", "＞": ">", "≤": "<=", "≥": ">="})


@dataclass(frozen=True)
class Term:
    text: str
    whole: bool  # quoted; a bare word also matches the longer words that it begins
    in_title: bool = False
    keeps_case: bool = False


@dataclass(frozen=True)
class Near:
    """A term of each side, in either order, with at most so many words between them."""

    left: tuple[Term, ...]
    right: tuple[Term, ...]
    words_between: int


@dataclass(frozen=True)
class Comparison:
    name: str
    sign: str  # =, <, <=, > or >=
    value: str | None  # None stands for *, any value
    span: tuple[int, int] = field(default=(0, 0), compare=False)  # of the value, in the filter's text


@dataclass(frozen=True)
class Not:
    operand: "Expression"


@dataclass(frozen=True)
class And:
    operands: tuple["Expression", ...]


@dataclass(frozen=True)
class Or:
    operands: tuple["Expression", ...]


Expression = Term | Near | Comparison | Not | And | Or


def parse_filter(text: str) -> Expression | None:
    """Return a filter's tree, or None if it is blank. A mistake raises a UserError that says where it is."""
    if len(text) > MAX_FILTER_CHARACTERS:
        raise UserError(f"a filter is at most {MAX_FILTER_CHARACTERS:,} characters long")
    text = re.sub("[\0-\x1f\ud800-\udfff\u200b\ufeff]", " ", text)
    if not text.strip():
        return None
    try:
        expression = _parser().parse(text)
    except UnexpectedInput as error:
        raise UserError(f"the filter {_explain(text, error)}") from None
    if _count_tests(expression, MAX_FILTER_DEPTH) > MAX_FILTER_TESTS:  # type: ignore[arg-type]
        raise UserError(f"a filter has at most {MAX_FILTER_TESTS} parts. A list joined by OR counts as one.")
    return expression  # type: ignore[return-value]


def quoted(value: str) -> str:
    """Return a name, value or phrase as a filter spells it, for building one: `f"source:{quoted(name)}"`."""
    return '"' + re.sub(rf"[\\{_QUOTES}]", r"\\\g<0>", value) + '"'


def sought_terms(expression: Expression | None) -> list[Term]:
    """Return the words and phrases that a filter looks for, without those that it rules out."""
    if isinstance(expression, And | Or):
        return [term for operand in expression.operands for term in sought_terms(operand)]
    if isinstance(expression, Near):
        return [*expression.left, *expression.right]
    return [expression] if isinstance(expression, Term) else []


def comparisons_in(expression: Expression | None) -> list[Comparison]:
    """Return every comparison, in the order of the filter's text."""
    match expression:
        case Not(operand):
            return comparisons_in(operand)
        case And(operands) | Or(operands):
            return [each for operand in operands for each in comparisons_in(operand)]
    return [expression] if isinstance(expression, Comparison) else []


@v_args(inline=True)
class _TreeBuilder(Transformer):
    def any_of(self, *operands: Expression) -> Expression:
        return Or(operands)

    def all_of(self, *operands: Expression) -> Expression:
        return And(operands)

    def negation(self, _: Token, operand: Expression) -> Expression:
        return Not(operand)

    def pair(self, left: Expression, operator: Token, right: Expression, *more: object) -> Expression:
        sides = _alternatives(left), _alternatives(right)
        if more or not all(sides):
            raise UserError(
                "the filter needs a word, a phrase or a bracket of them joined by OR on each side of NEAR. "
                "For three words, write a NEAR b AND b NEAR c."
            )
        words_between = int(operator.partition("/")[2] or _USUAL_WORDS_BETWEEN)
        if words_between > MAX_WORDS_BETWEEN:
            raise UserError(f"the filter has {operator}, and NEAR reaches at most {MAX_WORDS_BETWEEN} words")
        return Near(*sides, words_between)

    def scoped(self, token: Token, operand: Expression) -> Expression:
        return _scoped(token[:5].lower(), operand)

    def phrase(self, token: Token) -> Expression:
        if not (text := _unquoted(token).strip()):
            raise UserError("the filter has quotation marks with nothing between them")
        return Term(text.removesuffix("*") or text, whole=not text.endswith("*"))

    def word(self, token: Token) -> Expression:
        if _FOREIGN_OPERATOR.fullmatch(token):
            raise UserError(
                f"the filter has {token.value!r}, and its operators are AND, OR, NOT and NEAR/5. "
                "To find it as text, put it in quotes."
            )
        text = re.sub(r"^\+(?=[^\W\d])", "", token.rstrip("*"))  # +word means a required word, as all are
        if not text or "*" in text:
            raise UserError(
                f"the filter has {token.value!r}, but * can only end a word. To find a *, put it in quotes."
            )
        return Term(text, whole=False)

    def value(self, sign: Token | None, token: Token) -> Comparison:
        value = _unquoted(token) if token.type == "PHRASE" else None if token == "*" else token.rstrip(",，、")
        plain_sign = (sign or "=").translate(_SIGN_SPELLINGS).replace("==", "=")
        return Comparison("", plain_sign, value, (token.start_pos or 0, token.end_pos or 0))

    def values(self, *values: Comparison) -> tuple[Comparison, ...]:
        return values

    def field(self, token: Token, values: tuple[Comparison, ...]) -> Expression:
        name = token.rstrip(":：").rstrip()
        name = _unquoted(name) if re.fullmatch(_PHRASE, name) else name
        tests: list[Expression] = [
            Not(replace(each, name=name, sign="=")) if each.sign == "!=" else replace(each, name=name)
            for each in values
        ]
        return tests[0] if len(tests) == 1 else Or(tuple(tests))


def _alternatives(expression: Expression) -> tuple[Term, ...]:
    """Return the terms of which the expression asks for any. Empty if it asks for something else."""
    if isinstance(expression, Or):
        parts = [_alternatives(operand) for operand in expression.operands]
        return sum(parts, ()) if all(parts) else ()
    return (expression,) if isinstance(expression, Term) else ()


def _scoped(scope: str, expression: Expression) -> Expression:
    """Return the expression with `title` or `exact` applied to each of its terms."""

    def term(plain: Term) -> Term:
        return replace(plain, in_title=True) if scope == "title" else replace(plain, keeps_case=True, whole=True)

    match expression:
        case Term():
            return term(expression)
        case Near(left, right, words_between):
            return Near(tuple(map(term, left)), tuple(map(term, right)), words_between)
        case Not(operand):
            return Not(_scoped(scope, operand))
        case And(operands) | Or(operands):
            return type(expression)(tuple(_scoped(scope, operand) for operand in operands))
    raise UserError(f"the filter has {expression.name}: within {scope}:, which takes only words and phrases")


class _AmbiguityCheck(PostLex):
    """Refuses what has two readings, such as `refund not received`, since either guess would give a plausible count."""

    def process(self, stream: Iterator[Token]) -> Iterator[Token]:
        before = last = Token("START", "")
        for token in stream:
            is_plain_not = last.type == "NOT" and last.value not in ("NOT", "-") and before.type not in ("_AND", "_OR")
            if is_plain_not and token.type == "WORD":
                raise UserError(f'the filter has "{last} {token}": write NOT to leave a word out, or quote the phrase')
            if token.type == "WORD" and token.endswith("*") and last.type == "SCOPE" and last[0] in "eE":
                raise UserError(f"the filter has {last}{token}, but exact: finds whole words only")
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


def _count_tests(expression: Expression, depth: int) -> int:
    """Count the passes over the documents that a filter may take. A plain list joined by OR counts as one."""
    if not depth:
        raise UserError(f"a filter's brackets and NOTs are at most {MAX_FILTER_DEPTH} deep")
    match expression:
        case Not(operand):
            return _count_tests(operand, depth - 1)
        case Or(operands):
            return 1 + sum(
                _count_tests(each, depth - 1) for each in operands if not isinstance(each, Term | Comparison)
            )
        case And(operands):
            return sum(_count_tests(operand, depth - 1) for operand in operands)
    return 1
