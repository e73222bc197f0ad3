"""Errors that reach the user as one clear line."""


class CrosscurrentError(Exception):
    """The work cannot go on. The command exits with status 1."""


class UserError(CrosscurrentError, ValueError):
    """A mistake in arguments, settings or input files. The command exits with status 2."""
