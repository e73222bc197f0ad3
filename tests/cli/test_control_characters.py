"""Control characters in a source's name, an id or a text stay text in everything that is printed or written."""

import pytest
from click.testing import CliRunner

from benchmarks.made_runs import store_run
from crosscurrent import open_run
from crosscurrent.cli.app import crosscurrent
from tests.city import THEMES, WORDS, city_documents

ODD = "\x1b]0;title\x07\x9b2J\r\nforged"


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    documents = city_documents()[::8].reset_index(drop=True)
    documents = documents.assign(source=documents.source + ODD, id=documents.index.astype(str) + ODD)
    store_run(path := tmp_path_factory.mktemp("run"), documents.assign(text=documents.text + ODD), WORDS, THEMES)
    run = open_run(path)
    run.move(run.documents(0, limit=1), 1)
    run.move(f'source:"forum{ODD}" AND topic:0', 2)
    return path


@pytest.mark.parametrize(
    "command",
    [
        "history DIR",
        "topics DIR",
        "brief DIR --format md",
        "brief DIR --format html --by source",
        "ask DIR documents",
        "ask DIR split_by",
        "ask DIR summary",
        pytest.param("drill DIR --theme 1 --topics 2", marks=pytest.mark.slow),
    ],
)
def test_they_neither_steer_the_terminal_nor_start_a_line(path, command):
    words = [str(path) if word == "DIR" else word for word in command.split()]
    result = CliRunner().invoke(crosscurrent, words, color=True, catch_exceptions=False)
    printed = result.stdout_bytes.decode()
    assert result.exit_code == 0
    assert printed
    assert not any(piece in printed for piece in ("\x1b]", "\x07", "\x9b", "\r", "\nforged"))
