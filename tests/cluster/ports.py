"""Ports for processes that stop and come back."""

import random
import socket

# Below those that the kernel gives to outgoing connections, which could take one meanwhile.
# Above the slots' numbers, so that a report's text cannot confuse the two.
_PORTS = iter(random.SystemRandom().sample(range(17000, 32000), 15000))


def lasting_port():
    """A free loopback port, which this process is never given again."""
    for port in _PORTS:
        with socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", port))
            except OSError:
                continue
            return port
    raise OSError("no port is free")
