"""Reads reviews and tickets for the model of mentions: their passages, opinion words and ratings."""
