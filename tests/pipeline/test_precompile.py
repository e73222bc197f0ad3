import time

import psutil
import pytest

from crosscurrent.models.kernel_cache import compiled_kernels
from crosscurrent.pipeline.precompile import compiling_ahead
from harness.jobs import command, write_jsonl
from harness.news import planted_news


@pytest.fixture
def started(tmp_path, monkeypatch):
    """With two cores and no kernel compiled, gives the processes that have been started since."""
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "kernels"))
    monkeypatch.setattr("crosscurrent.pipeline.precompile.usable_cores", lambda: 2)
    before = set(psutil.Process().children())
    return lambda: set(psutil.Process().children()) - before


@pytest.mark.parametrize(("model", "stories", "helpers"), [("lift", True, 2), ("lift", False, 1), ("lda", False, 0)])
def test_helpers_start_for_what_the_job_needs_and_end_with_it(started, model, stories, helpers):
    with compiling_ahead(model, stories):
        assert len(started()) == helpers
    assert not started()


@pytest.mark.slow
def test_the_helpers_leave_a_job_nothing_to_compile_and_start_only_once(started, tmp_path):
    with compiling_ahead("lift", stories=True):
        assert [helper.wait(500) for helper in started()] == [0, 0]
    began, news = time.time(), write_jsonl(tmp_path / "news.jsonl", planted_news(events=6, reports=20, publishers=5))
    assert command("fit", news, "--out", tmp_path / "run").returncode == 0
    assert compiled_kernels() and not compiled_kernels(since=began)
    with compiling_ahead("lift", stories=True):
        assert not started()
