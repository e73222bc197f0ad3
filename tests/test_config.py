import json

import pytest

from crosscurrent import UserError
from crosscurrent.config import Job, load_job

JOB = """
output = "runs/news"
timezone = "Asia/Shanghai"

[sources.wire]
kafka = { servers = "127.0.0.1:9092", topics = ["wire"], options = { sasl_plain_password = "hunter2" } }

[sources.reviews]
files = ["reviews/*.jsonl"]
encoding = "gb18030"
"""


@pytest.fixture
def path(tmp_path):
    (tmp_path / "job.toml").write_text(JOB, "utf-8-sig")
    return tmp_path / "job.toml"


def test_paths_are_relative_to_the_job_file(path):
    job = load_job(path)
    assert job.output == str(path.parent / "runs/news")
    assert job.sources["reviews"].files == (str(path.parent / "reviews/*.jsonl"),)


def test_a_source_overrides_only_what_it_sets(path):
    settings = load_job(path).input("reviews").records
    assert (settings.encoding, settings.timezone) == ("gb18030", "Asia/Shanghai")


def test_set_takes_toml_values_bare_strings_and_dotted_keys(path):
    job = load_job(path, ["seed=7", "model=mcdmafp", 'user_words=["云栖湾"]', "sources.reviews.shards = 2"])
    assert (job.seed, job.model, job.user_words, job.sources["reviews"].shards) == (7, "mcdmafp", ("云栖湾",), 2)


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("batchsize=5", r"unknown setting batchsize \(did you mean batch_size\?\)"),
        ("batch_size=0", "batch_size: should be greater than or equal to 1, not 0"),
        ("resolution=nan", "resolution"),
        ("model=bert", "model: should be 'lift'.*not 'bert'"),
        ("sources.wire.files=a.csv", "sources.wire: give exactly one of"),
        ("topics=20", "^topics has no effect on the model lift"),
        ("seed", "--set takes KEY=VALUE"),
        ("output.place=1", "output is not a table"),
    ],
)
def test_a_mistake_is_named(path, assignment, message):
    with pytest.raises(UserError, match=message) as refusal:
        load_job(path, [assignment])
    assert "hunter2" not in str(refusal.value)


def test_stored_settings_hold_no_secret_and_open_the_same_model(path):
    job = load_job(path, ["resolution=2", 'seed_topics=[{name="Rent", words=["rent"]}]'])
    assert "hunter2" not in json.dumps(job.stored())
    reopened = Job.from_stored(job.stored())
    assert (reopened.resolution, reopened.seed_topics) == (2, job.seed_topics)
