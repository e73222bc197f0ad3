"""Drilling into a stored run: the subtopics of a theme, and trees of documents or topics."""
