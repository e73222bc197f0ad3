import pytest
from click.testing import CliRunner

from crosscurrent import UserError, open_run
from crosscurrent.cli.fit import fit
from crosscurrent.store.commits import Store
from harness.jobs import planted, write_jsonl


def run_fit(*arguments):
    CliRunner().invoke(fit, list(map(str, arguments)), catch_exceptions=False)


def week(folder, number):
    rows = [{"key": row["id"], "words": row["text"], "stars": 3} for row in planted("wire", 110)][50 * number :][:60]
    return write_jsonl(folder / "wire.jsonl", rows)


def test_next_weeks_file_joins_the_run_with_its_settings_and_topics(tmp_path):
    run, settings = tmp_path / "run", ["--set", "fields.id=key", "--set", "fields.text=words", "--batch-size", 25]
    run_fit(week(tmp_path, 0), "--out", run, *settings)
    before, stored = open_run(run).table("documents"), Store(run).latest().settings
    (tmp_path / "wire.jsonl").unlink()

    with pytest.raises(UserError, match="--append"):
        run_fit(week(tmp_path, 1), "--out", run)
    run_fit(tmp_path / "wire.jsonl", "--out", run, "--append")

    after = open_run(run).table("documents")
    assert sorted(after["id"].astype(int)) == list(range(110))
    assert after.groupby("round").size().max() == 25
    assert set(after["topic"]) <= set(before["topic"])
    assert set(after["attributes"]) == {'{"stars":3}'}
    assert Store(run).latest().settings == stored


def test_appending_needs_a_run(tmp_path):
    with pytest.raises(UserError, match="holds no run"):
        run_fit(week(tmp_path, 0), "--out", tmp_path / "run", "--append")
