"""A filter, as an SQL condition on documents."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise

from crosscurrent.errors import UserError
from crosscurrent.query.filters.comparisons import Comparisons, UnknownNameError
from crosscurrent.query.filters.matching import terms_pattern
from crosscurrent.query.filters.sql import Condition, bound, joined
from crosscurrent.query.filters.syntax import (
    And,
    Comparison,
    Expression,
    Near,
    Not,
    Or,
    Term,
    comparisons_in,
    parse_filter,
)
from crosscurrent.query.filters.tone import having_mention
from crosscurrent.query.filters.words import Words
from crosscurrent.store.folding import fold
from crosscurrent.store.snapshot import Snapshot

__all__ = ["Condition", "compile_filter", "mention_condition", "with_ids", "words_condition"]


def compile_filter(snapshot: Snapshot, where: str | None = None, *, strict: bool = True) -> Condition:
    """Return the condition that picks a run's documents by a filter. None or a blank one picks them all.

    Args:
        strict: Whether a name that the run does not have is an error. If not, it matches nothing.
    """
    expression = parse_filter(where or "")
    return Condition() if expression is None else _Compiler(snapshot, strict, where or "").compile(expression)


def with_ids(snapshot: Snapshot, where: str) -> str:
    """Return the filter with ids in place of topics' and themes' names, so that it outlasts their renaming."""
    comparisons = Comparisons(snapshot, True, where)
    for comparison in reversed(comparisons_in(parse_filter(where))):
        if len(ids := comparisons.ids_named(comparison)) == 1:
            where = f"{where[: comparison.span[0]]}{ids[0]}{where[comparison.span[1] :]}"
    return where


def mention_condition(snapshot: Snapshot, where: str | None, topics: bool = True) -> Condition:
    """Return what a filter asks of the mentions themselves: the tones, and topics, that it requires of every document.

    It holds on the view `mentions`, and has no parameters.
    """
    expression = parse_filter(where or "") if snapshot.has_mentions else None
    compiler, operands = _Compiler(snapshot, False, where or ""), _conjuncts(expression) if expression else []
    tones, named = compiler.of_mentions(operands)
    wanted = [*tones, joined("OR", named)] if topics and named else tones
    return joined("AND", wanted) if wanted else Condition()


def words_condition(where: str, column: str) -> Condition:
    """The condition that a column has a filter's words. Its other tests are left out, and without words it is false."""

    def words(expression: Expression | None) -> Condition | None:
        if isinstance(expression, And | Or):
            parts = [part for operand in expression.operands if (part := words(operand))]
            return joined("AND" if isinstance(expression, And) else "OR", parts) if parts else None
        if isinstance(expression, Near):
            return words(And((Or(expression.left), Or(expression.right))))
        if isinstance(expression, Term):
            return bound(f"regexp_matches({column}, {{}})", terms_pattern([expression]))
        return None

    return words(parse_filter(where)) or Condition("false")


class _Compiler:
    def __init__(self, snapshot: Snapshot, strict: bool, where: str) -> None:
        self.words, self.comparisons, self.strict = Words(snapshot), Comparisons(snapshot, strict, where), strict

    def compile(self, expression: Expression) -> Condition:
        match expression:
            case Term():
                return self.words.any_of([expression])
            case Near():
                return self.words.near(expression)
            case Not(operand):
                # A document with no stars is not one with `stars:<3`, so NOT keeps it, where SQL's NOT would not.
                inner = self.compile(operand)
                return Condition(f"(({inner.sql}) IS NOT TRUE)", inner.parameters)
            case And(operands):
                # A tone beside a topic is that topic's tone, and not just any passage's.
                tones, topics = self.of_mentions(_conjuncts(expression))
                together = [having_mention(joined("AND", [topic, *tones])) for topic in topics if tones]
                return joined("AND", [*map(self.compile, dict.fromkeys(operands)), *together])
            case Or(operands):
                terms = [operand for operand in dict.fromkeys(operands) if isinstance(operand, Term)]
                others = [self.compile(operand) for operand in dict.fromkeys(operands) if not isinstance(operand, Term)]
                for before, after in pairwise(operands) if self.strict else ():
                    self._refuse_stray_value(_end_of(before, -1), _end_of(after, 0))
                return joined("OR", [*others, self.words.any_of(terms)] if terms else others)
        try:
            return self.comparisons.condition(expression)
        except UnknownNameError:
            if self.strict:
                raise
            return Condition("false")

    def of_mentions(self, operands: Sequence[Expression]) -> tuple[list[Condition], list[Condition]]:
        """Return the operands that ask for a tone, and those that ask for a topic, as conditions on one mention."""
        tones: list[Condition] = []
        topics: list[Condition] = []
        for operand in operands:
            choices = operand.operands if isinstance(operand, Or) else [operand]
            comparisons = [each for each in choices if isinstance(each, Comparison)]
            with suppress(UnknownNameError):  # which is raised when the operand is compiled
                found = [own for each in comparisons if (own := self.comparisons.of_mention(each))]
                if (
                    len(found) == len(choices)
                    and len(kinds := {fold(each.name) == "tone" for each in comparisons}) == 1
                ):
                    (tones if kinds.pop() else topics).append(joined("OR", found))
        return tones, topics

    def _refuse_stray_value(self, before: Expression, after: Expression) -> None:
        """Refuse `source:Delta or United`, which would count documents that say "united" and look like an answer."""
        if not (isinstance(before, Comparison) and before.sign == "=" and before.value and isinstance(after, Term)):
            return
        if not after.in_title and not after.keeps_case and self.comparisons.has_value_like(before.name, after.text):
            name, values = before.name, [f'"{text}"' if " " in text else text for text in (before.value, after.text)]
            raise UserError(
                f"the filter has {values[1]} without a name: write {name}:({' OR '.join(values)}) for either {name}, "
                f"or put {values[1]} first to find it in the text"
            )


def _conjuncts(expression: Expression) -> list[Expression]:
    if not isinstance(expression, And):
        return [expression]
    return [each for operand in expression.operands for each in _conjuncts(operand)]


def _end_of(expression: Expression, place: int) -> Expression:
    return _end_of(expression.operands[place], place) if isinstance(expression, And | Or) else expression
