"""CPU time to read a corpus from Apache Kafka, beside a bare kafka-python loop that only decodes the JSON."""

import json
from contextlib import closing

from kafka import KafkaConsumer, TopicPartition

from benchmarks.corpora import argument_parser, load
from benchmarks.timing import print_table, timed
from crosscurrent.ingest.kafka.reader import KafkaReader
from crosscurrent.ingest.kafka.settings import KafkaSettings
from crosscurrent.ingest.settings import RecordSettings
from harness.apache_kafka import ApacheKafka
from harness.kafka_broker import Broker

PARTITIONS, RECORDS, BATCH_SIZE = 6, 60_000, 2_000


def read_documents(broker: Broker, topic: str) -> int:
    count = 0
    with closing(KafkaReader("posts", KafkaSettings(**broker.table(topic)), RecordSettings(), {})) as reader:
        while not reader.health().at_end:
            count += len(reader.read(BATCH_SIZE))
    return count


def bare_consumer(broker: Broker) -> KafkaConsumer:
    return KafkaConsumer(bootstrap_servers=broker.servers, auto_offset_reset="earliest")


def read_bare(broker: Broker, topic: str) -> int:
    count = 0
    with bare_consumer(broker) as consumer:
        consumer.assign([TopicPartition(topic, number) for number in range(PARTITIONS)])
        while count < RECORDS:
            for messages in consumer.poll(1000, BATCH_SIZE).values():
                count += len([json.loads(message.value) for message in messages])
    return count


def main() -> None:
    texts = load(argument_parser(__doc__).parse_args().corpora, "stream_tweets").texts
    rows = ({"id": str(n), "text": texts[n % len(texts)], "time": "2025-03-05T08:00:00Z"} for n in range(RECORDS))
    with ApacheKafka() as broker:
        topic = broker.create_topic("posts", PARTITIONS)
        broker.produce(topic, rows)
        ours, count = timed(lambda: read_documents(broker, topic), repeats=3)
        bare, _ = timed(lambda: read_bare(broker, topic), repeats=3)
    row = count, round(count / ours), round(count / bare), ours / bare
    print_table(["records", "reader, a CPU second", "bare loop, a CPU second", "ratio of CPU time"], [row])


if __name__ == "__main__":
    main()
