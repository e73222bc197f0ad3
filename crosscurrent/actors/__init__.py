"""The six actors, as plain classes, and the messages and state that they exchange."""
