from crosscurrent.ingest.documents import MAX_BATCH_BYTES
from crosscurrent.ingest.pushed import PushReader, PushWriter
from crosscurrent.ingest.settings import RecordSettings


def test_a_batch_is_bounded_in_bytes_and_keeps_its_attributes(tmp_path):
    text = "x" * (MAX_BATCH_BYTES // 2)
    writer = PushWriter("wire", RecordSettings(max_document_characters=len(text)), str(tmp_path))
    writer.push([{"text": text, "stars": stars} for stars in (1, 2, 3)])
    reader = PushReader({}, str(tmp_path))
    assert [document.attributes for document in reader.read(10)] == ['{"stars":1}', '{"stars":2}']
    assert [document.attributes for document in PushReader(reader.positions(), str(tmp_path)).read(10)] == [
        '{"stars":3}'
    ]
