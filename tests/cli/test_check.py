from click.testing import CliRunner

from crosscurrent.cli.check import check
from crosscurrent.errors import UserError
from harness.streams import job_file, posts
from tests.feed_server import stories


def test_each_source_shows_documents_and_tokens_and_nothing_changes(tmp_path, broker, feed_server):
    topic = broker.create_topic("wire")
    broker.produce(topic, [b"{", *posts(5)])
    (tmp_path / "reviews.csv").write_text("text\nThe Blue Kite arrived\x1b[2J broken\n")
    sources = {
        "wire": {"kafka": broker.table(topic, start="latest", group="miners"), "shards": 3},
        "blogs": {"feeds": [feed_server.serve("/a", stories(1))]},
        "reviews": {"files": ["reviews.csv"]},
    }
    result = CliRunner().invoke(check, [job_file(tmp_path, sources=sources, user_words=["Blue Kite"])], color=True)
    assert result.exit_code == 0
    wire, blogs, reviews = result.stdout.strip().split("\n\n")
    assert wire.startswith("wire: ok\n  text from 'text'")
    assert f"{topic}[0]@0\n    rejected  malformed" in wire
    assert wire.count("tram | strike") == 2
    assert "Story 1" in blogs
    assert "Blue Kite | arrived" in reviews
    assert "\x1b" not in reviews
    assert sorted(path.name for path in tmp_path.iterdir()) == ["job.toml", "reviews.csv"]
    assert broker.committed("miners", topic) < 0


def test_every_failing_source_is_named_with_its_cause(tmp_path, broker, feed_server):
    plain = broker.create_topic("plain")
    broker.produce(plain, [b"not JSON"])
    sources = {
        "typo": {"kafka": broker.table("wier")},
        "plain": {"kafka": broker.table(plain)},
        "quiet": {"kafka": broker.table(broker.create_topic("quiet"))},
        "blogs": {"feeds": [feed_server.serve("/a", stories(1, 2, 3, 4)), feed_server.serve("/b", status=404)]},
        "reviews": {"files": ["absent.csv"]},
    }
    sink = {"servers": broker.servers, "events_topic": "events", "options": broker.options}
    result = CliRunner().invoke(check, [job_file(tmp_path, sources=sources, sink=sink)])
    assert isinstance(result.exception, UserError)
    assert str(result.exception) == "the check failed for typo, plain, blogs, reviews"
    for line in ("no topic 'wier'", "all rejected", "no documents yet", "/b: HTTP 404", "absent.csv", "sink: ok"):
        assert line in result.stdout
