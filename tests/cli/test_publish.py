from click.testing import CliRunner

from crosscurrent.cli.publish import publish
from crosscurrent.errors import UserError


def invoke(broker, *arguments):
    options = [f"--option={name}={value}" for name, value in broker.options.items()]
    return CliRunner().invoke(publish, [*map(str, arguments), "--servers", broker.servers, *options])


def test_each_source_goes_to_its_topic_and_a_bad_record_is_left_out(tmp_path, broker):
    wire, blogs = broker.create_topic("wire"), broker.create_topic("blogs")
    path = tmp_path / "posts.jsonl"
    path.write_text(
        f'{{"id": 1, "source": "{wire}", "text": "a"}}\n{{\n{{"id": 2, "source": "{blogs}", "text": "b"}}\n'
    )
    assert invoke(broker, path).exit_code == 0
    assert broker.messages(wire) == [("1", {"source": wire, "id": "1", "text": "a"})]
    assert broker.messages(blogs) == [("2", {"source": blogs, "id": "2", "text": "b"})]


def test_one_topic_for_a_file_in_another_encoding(tmp_path, broker):
    topic = broker.create_topic("all")
    (tmp_path / "新闻.csv").write_text("正文\n渡轮停航\n", "gb18030")
    assert invoke(broker, tmp_path / "新闻.csv", "--topic", topic, "--set", "encoding=gb18030").exit_code == 0
    assert [(value["source"], value["text"]) for _, value in broker.messages(topic)] == [("新闻", "渡轮停航")]


def test_an_unreachable_broker_is_the_users_mistake(tmp_path, broker):
    (tmp_path / "wire.csv").write_text("text\nfares rise\n")
    broker.down()
    error = invoke(broker, tmp_path / "wire.csv", "--option", "bootstrap_timeout_ms=300").exception
    assert isinstance(error, UserError)
    assert broker.servers in str(error)
