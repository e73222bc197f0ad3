"""The round, its plain classes, and the Ray actors around them."""
