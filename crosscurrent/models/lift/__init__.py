"""The default model: a topic is a lift over each source's own word rates."""
