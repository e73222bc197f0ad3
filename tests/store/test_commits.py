import errno
import json
import os
import shutil

import duckdb
import numpy as np
import pytest

from crosscurrent import CrosscurrentError, UserError, open_run
from crosscurrent.store import parquet
from crosscurrent.store.commits import Store, manifest_path
from crosscurrent.store.manifest import DamagedFileError


def metric(value):
    return {"metrics": parquet.encode_rows("metrics", [(1_700_000_000.5, 1, "wire", "lag", value)])}


def values(path):
    return sorted(open_run(path).table("metrics")["value"])


def test_readers_see_only_what_a_manifest_lists(tmp_path):
    store = Store(tmp_path)
    store.append(metric(1))
    store.append(metric(2))
    store.write("metrics", metric(3)["metrics"])
    (tmp_path / "tables" / "metrics-cut-short.parquet").write_bytes(b"PAR1 and no footer")
    assert values(tmp_path) == [1, 2]


def test_a_write_that_fails_halfway_leaves_no_file(tmp_path, monkeypatch):
    store = Store(tmp_path)
    store.append(metric(1))
    store.append(metric(2))

    def disk_full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(CrosscurrentError, match="No space left on device"):
        store.append(metric(3))
    assert len(list((tmp_path / "tables").iterdir())) == 2
    assert values(tmp_path) == [1, 2]


def test_the_loser_of_a_race_builds_on_the_winner(tmp_path):
    store = Store(tmp_path)
    file = store.write("metrics", metric(1)["metrics"])
    bases = []

    def change(manifest):
        if not bases:
            Store(tmp_path).append(metric(2))
        bases.append(manifest.number)
        return manifest.appending({"metrics": [file]})

    assert store.commit(change).number == 2
    assert bases == [0, 1]
    assert values(tmp_path) == [1, 2]


def test_a_writer_that_slept_cannot_reuse_a_deleted_number(tmp_path):
    store = Store(tmp_path)
    store.append(metric(1))
    file = store.write("metrics", metric(9)["metrics"])

    def change(manifest):
        if manifest.number == 1:
            for value in (2, 3, 4):
                store.append(metric(value))
            for number in (1, 2):
                store.folder.delete(manifest_path(number))
        return manifest.appending({"metrics": [file]})

    store.commit(change)
    assert values(tmp_path) == [1, 2, 3, 4, 9]


def test_a_second_job_is_turned_away(tmp_path):
    folder = Store(tmp_path).folder
    with folder.locked(), pytest.raises(UserError, match="another job is writing"), folder.locked():
        pytest.fail("two locks were held")


def test_a_newer_format_is_refused_with_both_versions(tmp_path):
    Store(tmp_path).append(metric(1))
    path = tmp_path / manifest_path(1)
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format": 7}))
    with pytest.raises(UserError, match=r"format version 7.*up to version 3"):
        open_run(tmp_path)


def test_a_damaged_manifest_is_named(tmp_path):
    Store(tmp_path).append(metric(1))
    path = tmp_path / manifest_path(1)
    path.write_text(path.read_text().replace('"rows": 1', '"rows": 2'))
    with pytest.raises(DamagedFileError, match=path.name):
        open_run(tmp_path)


def test_other_tools_read_the_listed_files(tmp_path):
    [file] = Store(tmp_path).append(metric(2.5)).tables["metrics"]
    [row] = pytest.importorskip("pyarrow.parquet").read_table(tmp_path / file.path).to_pylist()
    assert (row["time"].timestamp(), row["source"], row["value"]) == (1_700_000_000.5, "wire", 2.5)
    assert duckdb.sql(f"SELECT epoch(time), value FROM '{tmp_path / file.path}'").fetchall() == [(1_700_000_000.5, 2.5)]


def test_a_run_opens_under_an_awkward_name(tmp_path):
    place = tmp_path / "o'clock [1]* 运行" / "source=x"
    Store(place).append(metric(1))
    shutil.copytree(place, tmp_path / "o'clock 1 copy 运行" / "source=x")
    assert open_run(place).sql("SELECT source, value FROM metrics").to_numpy().tolist() == [["wire", 1]]


def test_nulls_and_times_survive_storage_and_compaction():
    rows = [(None, "rename", 4, None, "晚到的包裹"), (-86_400.25, "merge", 9, 4, None)]
    files = [parquet.encode_rows("edits", [row]).data for row in rows]
    columns = parquet.decode_table("edits", parquet.concatenate("edits", files).data)
    np.testing.assert_array_equal(columns["time"], [np.nan, -86_400.25])
    np.testing.assert_array_equal(columns["merged_into"], [np.nan, 4])
    assert columns["name"].tolist() == ["晚到的包裹", None]
