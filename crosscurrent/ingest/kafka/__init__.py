"""Reading documents from Kafka, and sending documents and results to it."""
