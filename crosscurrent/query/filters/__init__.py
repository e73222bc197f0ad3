"""The one filter language: its syntax, how its words match text, and the SQL that it becomes."""
