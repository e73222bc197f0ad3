import json

import pytest

from crosscurrent.ingest.documents import Reject
from tests.ingest.files.reading import read_all, write

GOOD = '{"text": "fine"}\n'


@pytest.mark.parametrize(
    ("name", "content", "record"),
    [
        ("a.jsonl", GOOD + '{"api_key": "hunter2", "text": "cut sh\n', '{"api_key": "***", "text": "cut sh'),
        ("a.jsonl", GOOD.encode() + b'{"text": "caf\xe9"}\n', r'{"text": "caf\xe9"}'),
        ("a.jsonl", GOOD + "[1, 2]\n", "[1, 2]"),
        (
            "a.jsonl",
            GOOD + '{"text": {"a": 1}, "user": {"pwd": "x"}}\n',
            json.dumps({"text": {"a": 1}, "user": {"pwd": "***"}}),
        ),
        ("a.jsonl", GOOD + json.dumps({"text": "x" * 200}) + "\n", '{"text": "' + "x" * 90),
        ("a.csv", "id,text,stars\n1,fine,5\n2,late, and rude,1\n", "2,late, and rude,1"),
        ("a.csv", "pin,text,pwd\n1,fine,x\n77,it was late,and rude,hunter2\n", "***,it was late,and rude,***"),
        ("a.txt", b"fine\ncaf\xe9\n", r"caf\xe9"),
    ],
)
def test_a_reject_keeps_its_record_within_the_limit_and_without_secrets(tmp_path, name, content, record):
    records = read_all(write(tmp_path / name, content), max_document_characters=100)
    assert [each.record for each in records if isinstance(each, Reject)] == [record]
