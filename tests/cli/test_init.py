import re
from pathlib import Path

import pytest
from click.testing import CliRunner

from crosscurrent.cli.init import init
from crosscurrent.config import load_job
from crosscurrent.errors import UserError

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_the_job_file_loads_as_written_and_with_every_setting_switched_on(tmp_path):
    assert CliRunner().invoke(init, [str(tmp_path)]).exit_code == 0
    path = tmp_path / "job.toml"
    assert list(load_job(path).sources) == ["documents"]
    path.write_text(re.sub(r"(?m)^# (?=\[|\w+ = )", "", path.read_text("utf-8")), "utf-8")
    job = load_job(path)
    assert list(job.sources) == ["documents", "blogs", "wire"]
    assert job.sink.events_topic == "topic-events"


def test_an_existing_file_is_left_alone(tmp_path):
    path = tmp_path / "mine.toml"
    path.write_text("mine")
    with pytest.raises(UserError, match=r"mine\.toml already exists"):
        CliRunner().invoke(init, [str(path)], catch_exceptions=False)
    assert path.read_text() == "mine"


@pytest.mark.parametrize("kind", ["kafka", "feeds"])
def test_the_example_jobs_load(kind):
    assert all(getattr(source, kind) for source in load_job(EXAMPLES / f"{kind}.toml").sources.values())
