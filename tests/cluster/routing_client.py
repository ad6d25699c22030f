"""A client that finds a key's node by being told."""

from cluster.slots import slot_of
from support.client import Client, ReplyError
from support.resp import Error
from support.waiting import PATIENCE, wait_until


class RoutingClient:
    """Follows MOVED, and tries again through CLUSTERDOWN, LOADING and lost connections.

    So a write whose connection was lost may run twice. `addresses` is a function that gives those
    of the nodes to ask. `latest` is the connection that answered last, for such commands as WAIT.
    """

    def __init__(self, addresses, protocol=2, timeout=PATIENCE):
        self._addresses = addresses
        self._options = {"protocol": protocol, "timeout": timeout}
        self._connections = {}
        self._routes = {}
        self._attempts = 0
        self.latest = None

    def __call__(self, *words, key=None):
        """Runs a command that must succeed: an error reply raises ReplyError."""
        reply = self.call(*words, key=key)
        if isinstance(reply, Error):
            raise ReplyError(reply)
        return reply

    def call(self, *words, key=None):
        """`key` is the first argument unless it is given. A wrong one only costs a redirection."""
        return self.pipeline([words], key=words[:2][-1] if key is None else key)[0]

    def pipeline(self, commands, key):
        """Runs commands of one slot on one connection, all again if any is turned away."""
        self._obstacle = None
        try:
            return wait_until(lambda: self._attempt(commands, slot_of(key)), "a node to answer")
        except TimeoutError as error:
            raise TimeoutError(f"{error}; last: {self._obstacle}") from None

    def close(self):
        while self._connections:
            self._connections.popitem()[1].close()

    def _attempt(self, commands, slot):
        self._attempts += 1
        addresses = self._addresses()
        address = self._routes.pop(slot, None) or addresses[self._attempts % len(addresses)]
        try:
            if address not in self._connections:
                self._connections[address] = Client(address, **self._options)
            replies = self._connections[address].pipeline(commands)
        except (OSError, EOFError) as error:
            self._obstacle = repr(error)
            if address in self._connections:
                self._connections.pop(address).close()
            return None
        for reply in replies:
            code, *details = reply.split() if isinstance(reply, Error) else [None]
            if code == "MOVED":
                host, _, port = details[1].rpartition(":")
                self._routes[slot] = (host, int(port))
            if code in ("MOVED", "CLUSTERDOWN", "LOADING"):
                self._obstacle = reply
                return None
        self._routes[slot] = address
        self.latest = self._connections[address]
        return replies
