"""Ports on loopback for servers that must be told theirs."""

import random
import socket
from contextlib import suppress
from itertools import islice


def free_ports(count):
    """From between Ray's worker ports and those that the system hands out, so that none is taken before its use."""
    return list(islice(filter(_is_free, random.SystemRandom().sample(range(20_000, 32_768), 20 * count)), count))


def _is_free(port):
    with suppress(OSError), socket.create_server(("127.0.0.1", port)):
        return True
    return False
