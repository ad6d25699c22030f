"""Ports for processes that stop and come back."""

import random
import socket

# Below those that the kernel gives to outgoing connections, which could take one meanwhile.
_PORTS = iter(random.SystemRandom().sample(range(12000, 32000), 20000))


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
