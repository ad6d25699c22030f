"""A primary and two replicas, watched by three of Redis's sentinels."""

import contextlib

from replication.links import ask
from support.resp import as_dict
from support.server import free_port
from support.waiting import PATIENCE, wait_until

SERVICE = "shop"
# An election that ties is repeated only after twice failover-timeout.
LONG_WAIT = 6 * PATIENCE
NEVER_MS = 3_600_000

# Lines for the servers' files, lines for the sentinels' files, and an application's login.
LOGINS = {
    "password": (
        ["requirepass secret", "masterauth secret"],
        [f"sentinel auth-pass {SERVICE} secret"],
        ("default", "secret"),
    ),
    "users": (
        [
            "user default off",
            "user app on >app-secret ~* &* +@all",
            "user replica on >replica-secret +psync +replconf +ping",
            "user sentinel on >sentinel-secret &__sentinel__:hello +ping +info +subscribe +publish"
            " +multi +exec +slaveof +config|rewrite +client|setname +client|kill +script|kill",
            "masteruser replica",
            "masterauth replica-secret",
        ],
        [
            f"sentinel auth-user {SERVICE} sentinel",
            f"sentinel auth-pass {SERVICE} sentinel-secret",
        ],
        ("app", "app-secret"),
    ),
}


def hasten(sentinel):
    """Shortens the periods of a sentinel, and keeps a busy machine from putting it in TILT."""
    periods = ["info-period", 200, "ping-period", 100, "publish-period", 200, "ask-period", 100]
    sentinel("SENTINEL", "DEBUG", *periods, "tilt-trigger", NEVER_MS)


class Deployment:
    """The sentinels suspect nobody except in `fail_over`, so a stall causes no failover."""

    def __init__(self, start, directory, login, names=("keybell",) * 3):
        server_lines, sentinel_lines, self.login = LOGINS[login]

        def start_with(lines, *flags, name):
            port = free_port()
            config = directory / f"{port}.conf"
            config.write_text("\n".join(lines) + "\n")
            return start(*flags, name=name, config=config, port=port)

        first = start_with(server_lines, name=names[0])
        following = [*server_lines, f"replicaof 127.0.0.1 {first.port}"]
        self.servers = [first, *(start_with(following, name=name) for name in names[1:])]
        watching = [
            f"sentinel monitor {SERVICE} 127.0.0.1 {first.port} 2",
            f"sentinel down-after-milliseconds {SERVICE} {NEVER_MS}",
            f"sentinel failover-timeout {SERVICE} 4000",
            f"sentinel parallel-syncs {SERVICE} 2",
            *sentinel_lines,
        ]
        self.sentinels = [start_with(watching, "--sentinel", name="redis") for _ in range(3)]
        for sentinel in self.sentinels:
            hasten(sentinel.connect())

    def read(self, server, question):
        """Calls `question` with a client, and again if Sentinel's CLIENT KILL gets in between.

        That comes only with a new role or primary. Around one, `question` must be safe to repeat.
        """

        def attempt():
            with server.connect() as client, contextlib.suppress(EOFError, ConnectionError):
                client("AUTH", *self.login)
                if client.info("persistence")["loading"] == "0":
                    return [question(client)]

        return wait_until(attempt, f"{server.name} to answer", LONG_WAIT)[0]

    def ask(self, server, *words):
        return self.read(server, lambda client: client(*words))

    def status(self, server):
        return self.read(server, lambda client: client.info("replication"))

    def settle(self):
        """Waits until all agree on a primary, which the running servers follow, and returns it."""
        return wait_until(self._settled_primary, "the sentinels and servers to agree", LONG_WAIT)

    def fail_over(self, primary):
        """Kills the primary, and returns its successor."""
        primary.kill()
        # On a slow machine the first setting can rule out both replicas as well.
        for seconds in (1, 3, 9):
            self._set("down-after-milliseconds", seconds * 1000)
            with contextlib.suppress(TimeoutError):
                wait_until(lambda: self._named_ports() != {primary.port}, timeout=10 * seconds)
                break
        self._set("down-after-milliseconds", NEVER_MS)
        return self.settle()

    @contextlib.contextmanager
    def keeping_away(self):
        """While the sentinels cannot log in anew, they leave a restarted server as it is."""
        self._set("auth-user", "nobody")
        yield
        self._set("auth-user", "sentinel")

    def _set(self, *words):
        for sentinel in self.sentinels:
            ask(sentinel, "SENTINEL", "SET", SERVICE, *words)

    def _named_ports(self):
        question = ["SENTINEL", "GET-MASTER-ADDR-BY-NAME", SERVICE]
        return {int(ask(sentinel, *question)[1]) for sentinel in self.sentinels}

    def _settled_primary(self):
        ports = self._named_ports()
        running = [server for server in self.servers if server.running()]
        primary = next((server for server in running if {server.port} == ports), None)
        if primary is None or self.status(primary)["role"] != "master":
            return None
        replicas = {server.port: self.status(server) for server in running if server is not primary}
        for own in replicas.values():
            if (own.get("master_port"), own.get("master_link_status")) != (str(primary.port), "up"):
                return None
        return all(_knows(sentinel, replicas) for sentinel in self.sentinels) and primary


def replicas_of(sentinel):
    listed = map(as_dict, ask(sentinel, "SENTINEL", "REPLICAS", SERVICE))
    return {int(replica[b"port"]): replica for replica in listed}


def _knows(sentinel, replica_ports):
    """Whether it is at rest, and has met these replicas and the other sentinels."""
    primary = as_dict(ask(sentinel, "SENTINEL", "MASTER", SERVICE))
    linked = {
        port
        for port, replica in replicas_of(sentinel).items()
        if (replica[b"flags"], replica[b"master-link-status"]) == (b"slave", b"ok")
    }
    at_rest = (primary[b"flags"], primary[b"num-other-sentinels"]) == (b"master", b"2")
    return at_rest and linked >= set(replica_ports)
