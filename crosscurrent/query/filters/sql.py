"""SQL conditions, with users' values kept apart as parameters."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import xxhash


@dataclass(frozen=True)
class Condition:
    """SQL with named parameters. It holds on the view `documents` and on `stored.all_documents` alike.

    A parameter is named after its value, so any conditions can share a query. `a & b` requires both.
    """

    sql: str = "true"
    parameters: Mapping[str, Any] = field(default_factory=dict)

    def __and__(self, other: "Condition") -> "Condition":
        return joined("AND", [self, other])


def bound(template: str, *values: Any) -> Condition:
    """Return the template as a condition, with a parameter in place of each `{}`."""
    names = [f"v{xxhash.xxh3_64_hexdigest(repr(value).encode())}" for value in values]
    return Condition(template.format(*(f"${name}" for name in names)), dict(zip(names, values, strict=True)))


def one_of(column: str, values: Collection[Any]) -> Condition:
    return bound(f"{column} IN ({', '.join(['{}'] * len(values))})", *sorted(values))


def joined(operator: str, conditions: Sequence[Condition]) -> Condition:
    parameters = {name: value for condition in conditions for name, value in condition.parameters.items()}
    return Condition("(" + f" {operator} ".join(condition.sql for condition in conditions) + ")", parameters)
