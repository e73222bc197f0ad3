"""Files, Kafka and feeds, turned into documents and then tokens."""
