"""The model of mentions: a subject is a group of words, and a passage mentions each subject whose word it has."""
