"""Ways of reading files that these tests share."""

import json
from contextlib import closing

from crosscurrent.ingest.documents import Document
from crosscurrent.ingest.files import FileReader
from crosscurrent.ingest.settings import RecordSettings


def read_all(*patterns, source=None, **options):
    with closing(FileReader(source, list(map(str, patterns)), RecordSettings(**options), {})) as reader:
        records = reader.read(10**6)
        assert reader.health().at_end
        # A file's token differs each time that it is written.
        return [record._replace(file=0) if isinstance(record, Document) else record for record in records]


def outcomes(records):
    """Each document's text, or each reject's reason in brackets."""
    return [record.text if isinstance(record, Document) else f"[{record.reason}]" for record in records]


def json_lines(*texts):
    return "".join(json.dumps({"text": text}, ensure_ascii=False) + "\n" for text in texts)


def write(path, content, mode="wb"):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open(mode) as file:
        file.write(content.encode() if isinstance(content, str) else content)
    return path
