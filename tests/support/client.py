"""A binary-safe client that hides nothing of what the server sends."""

import contextlib
import socket

from support.resp import Error, Verbatim, encode, read_value
from support.waiting import PATIENCE


class ReplyError(Exception):
    pass


class Client:
    """One connection, to a (host, port) pair or to the path of a Unix socket.

    A read raises EOFError on a closed connection and TimeoutError on a silent one. `tls` is an
    ssl.SSLContext.
    """

    def __init__(self, address, protocol=2, timeout=PATIENCE, tls=None):
        if isinstance(address, tuple):
            self.socket = socket.create_connection(address, timeout)
            self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if tls:
                self.socket = tls.wrap_socket(self.socket, server_hostname=address[0])
        else:
            self.socket = socket.socket(socket.AF_UNIX)
            self.socket.settimeout(timeout)
            self.socket.connect(str(address))
        self._stream = self.socket.makefile("rb", buffering=1 << 16)
        if protocol != 2:
            self("HELLO", protocol)

    def __call__(self, *words):
        """Runs a command that must succeed: an error reply raises ReplyError."""
        reply = self.call(*words)
        if isinstance(reply, Error):
            raise ReplyError(reply)
        return reply

    def call(self, *words):
        """Runs a command. An error reply is returned like any other."""
        self.send(*words)
        return self.read()

    def pipeline(self, commands):
        requests = [encode(words) for words in commands]
        self.send_raw(b"".join(requests))
        return [self.read() for _ in requests]

    def info(self, *sections):
        """The fields of INFO, as a dict of strings."""
        reply = self("INFO", *sections)
        lines = (reply[4:] if isinstance(reply, Verbatim) else reply).decode().splitlines()
        return dict(line.split(":", 1) for line in lines if ":" in line)

    def send(self, *words):
        self.send_raw(encode(words))

    def send_raw(self, data):
        self.socket.sendall(data)

    def read(self):
        try:
            return read_value(self._stream)
        except ConnectionResetError as error:
            raise EOFError("the connection was reset") from error

    def read_raw_until(self, ending):
        """Unparsed bytes, up to and including an ending. What follows it stays unread."""
        data = bytearray()
        while chunk := self._stream.peek():
            before = len(data)
            data += chunk
            if (at := data.find(ending, max(0, before - len(ending)))) >= 0:
                self._stream.read(at + len(ending) - before)
                return bytes(data[: at + len(ending)])
            self._stream.read(len(chunk))
        raise EOFError("the connection was closed")

    def has_input(self):
        timeout = self.socket.gettimeout()
        self.socket.setblocking(False)
        try:
            return bool(self._stream.peek(1))
        finally:
            self.socket.settimeout(timeout)

    def hang_up(self):
        """Closes the connection, and returns once the server has let go of it too."""
        with contextlib.suppress(OSError):
            self.socket.shutdown(socket.SHUT_WR)
            while self.socket.recv(1 << 16):
                pass
        self.close()

    def close(self):
        self._stream.close()
        self.socket.close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()
