"""A TCP relay on loopback, for taking the network away."""

import contextlib
import socket
import threading

from support.server import free_port


class Relay:
    """Carries connections from its own `port` to another.

    Connections for which `holds(first_bytes)` is true get no further, either way, for as long as it
    is. `first_bytes` are those that the client sent first. Set it with `hold`.
    """

    def __init__(self, target_port, host="127.0.0.1"):
        self.port = free_port()
        self._target = ("127.0.0.1", target_port)
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        self._listener = socket.create_server((host, self.port), family=family)
        self._changed = threading.Condition()
        self._holds = lambda first_bytes: False
        self._sockets = set()
        self._acceptor = threading.Thread(target=self._accept, daemon=True)
        self._acceptor.start()

    def hold(self, holds):
        with self._changed:
            self._holds = holds
            self._changed.notify_all()

    def cut(self):
        """As in a partition: nothing passes, and nobody is told."""
        self.hold(lambda first_bytes: True)

    def heal(self):
        """What was sent meanwhile arrives now, late."""
        self.hold(lambda first_bytes: False)

    def drop_connections(self):
        with self._changed:
            while self._sockets:
                with contextlib.suppress(OSError):
                    self._sockets.pop().shutdown(socket.SHUT_RDWR)
            self._changed.notify_all()

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._acceptor.join()
        self._listener.close()
        self.drop_connections()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                near, _ = self._listener.accept()
                threading.Thread(target=self._serve, args=[near], daemon=True).start()

    def _serve(self, near):
        with contextlib.suppress(OSError), near, socket.create_connection(self._target) as far:
            with self._changed:
                self._sockets |= {near, far}
            for end in near, far:
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            first_bytes = near.recv(256, socket.MSG_PEEK)
            back = threading.Thread(target=self._carry, args=[far, near, first_bytes], daemon=True)
            back.start()
            self._carry(near, far, first_bytes)
            back.join()
            with self._changed:
                self._sockets -= {near, far}

    def _carry(self, source, sink, first_bytes):
        def may_pass():
            return source not in self._sockets or not self._holds(first_bytes)

        with contextlib.suppress(OSError):
            while True:
                data = source.recv(1 << 16)
                with self._changed:
                    self._changed.wait_for(may_pass)
                if not data:
                    break
                sink.sendall(data)
        with contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)
