"""The steps from a text to its words. `crosscurrent.ingest.text` puts them together."""
