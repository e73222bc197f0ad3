import signal
import subprocess
import sys
from functools import partial

import pytest

from crosscurrent.cluster.reloading import SourceWatcher
from crosscurrent.config import load_job
from crosscurrent.store.commits import Store
from harness.streams import eventually
from tests.feed_server import stories


def write_job(folder, top="", **sources):
    tables = "".join(f"[sources.{name}]\n{keys}\n" for name, keys in sources.items())
    (folder / "job.toml").write_text(f'output = "run"\ncommit_seconds = 1\nstories = false\n{top}\n{tables}')
    return folder / "job.toml"


def test_only_settled_and_usable_sources_are_taken_over(tmp_path, caplog):
    feed = 'feeds = ["http://127.0.0.1/a"]'
    load = partial(load_job, write_job(tmp_path, a=feed))
    watcher = SourceWatcher(load(), load)
    write_job(tmp_path, a=feed, b='files = ["absent.csv"]')
    assert [watcher.look() for _ in range(3)] == [False] * 3
    assert caplog.text.count("absent.csv") == 1
    write_job(tmp_path, "batch_size = 7", b=feed)
    assert [watcher.look() for _ in range(3)] == [False, True, False]
    assert (list(watcher.job.sources), watcher.job.batch_size) == (["b"], 2000)
    assert "wait for a restart" in caplog.text


@pytest.mark.slow
def test_a_live_job_takes_in_a_new_source_and_drops_an_old_one(tmp_path, feed_server):
    urls = [feed_server.serve(f"/{n}", stories(n)) for n in (1, 2)]
    first, second = (f'feeds = ["{url}"]\npoll_seconds = 0.2' for url in urls)

    def documents():
        return dict(Store(str(tmp_path / "run")).latest().progress.documents)

    with subprocess.Popen([sys.executable, "-m", "crosscurrent", "run", write_job(tmp_path, a=first)]) as job:
        try:
            eventually(lambda: documents() == {"a": 1})
            write_job(tmp_path, b=second)
            eventually(lambda: documents() == {"a": 1, "b": 1})
            polls = len(feed_server.requests("/1")), len(feed_server.requests("/2"))
            eventually(lambda: len(feed_server.requests("/2")) > polls[1] + 3)
            assert len(feed_server.requests("/1")) == polls[0]
        finally:
            job.send_signal(signal.SIGTERM)
    assert job.returncode == 0
