"""Rules about what code may stand where, beyond those that import-linter checks."""

import ast
import re
from pathlib import Path

import crosscurrent

PACKAGE = Path(crosscurrent.__file__).parent
SQL = re.compile(r"\bSELECT\b|\bFROM \w|\bstored\.[a-z_\"]")
OWNERS = ("query/", "store/", "ingest/files/parquet.py")  # the last reads users' files, and no run


def test_only_query_and_store_write_sql_against_a_run():
    found = []
    for path in sorted(PACKAGE.rglob("*.py")):
        if not (name := path.relative_to(PACKAGE).as_posix()).startswith(OWNERS):
            texts = (node for node in ast.walk(ast.parse(path.read_text("utf-8"))) if isinstance(node, ast.Constant))
            found += [f"{name}:{text.lineno}" for text in texts if SQL.search(str(text.value))]
    assert found == []
