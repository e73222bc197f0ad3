"""The failure that a reader or a sink waits out."""

from crosscurrent.errors import CrosscurrentError


class BrokerError(CrosscurrentError):
    """The brokers, or a service beside them, cannot be reached or did not do what was asked. Trying again may help."""
