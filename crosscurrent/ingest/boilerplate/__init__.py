"""Footers, disclaimers and other text that repeats around unrelated documents, learned from the stream."""
