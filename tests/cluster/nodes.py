"""Clusters of real processes."""

import contextlib
import shlex
import uuid

from cluster.etcd import encoded
from cluster.relay import Relay
from cluster.routing_client import RoutingClient
from cluster.slots import SLOT_COUNT, name_in, parse_slots
from support.client import Client
from support.resp import Verbatim, as_dict
from support.server import Server, free_port
from support.waiting import PATIENCE, wait_until


def parse_fields(line):
    words = shlex.split(line)
    return dict(zip(words[::2], words[1::2]))


class Node(Server):
    """A server that keeps its folder and port through restarts.

    `relay` is between it and etcd, if it has one. `login` is what AUTH needs, if anything.
    """

    def __init__(self, shard, *flags, relay=None, login=(), **options):
        self.shard = shard
        self.relay = relay
        self.login = login
        self.paused = False
        super().__init__("--cluster-shard", shard, *flags, port=free_port(), **options)

    def __repr__(self):
        return f"the node of shard {self.shard} on port {self.port}"

    def __call__(self, *words):
        """Runs a command that must succeed, on a connection of its own."""
        with self._visit() as client:
            return client(*words)

    def call(self, *words):
        """The same, but an error reply is returned."""
        with self._visit() as client:
            return client.call(*words)

    def probe(self, *words):
        """Like `call`, for a command that may run twice, while the node may be losing office."""
        return self._inquire(lambda client: client.call(*words))

    def info(self, *sections):
        return self._inquire(lambda client: client.info(*sections))

    def cluster_info(self):
        reply = self._inquire(lambda client: client("CLUSTER", "INFO"))
        text = (reply[4:] if isinstance(reply, Verbatim) else reply).decode()
        return dict(line.split(":", 1) for line in text.splitlines() if line)

    @property
    def id(self):
        return self._inquire(lambda client: client("CLUSTER", "MYID")).decode()

    def role(self):
        return self._inquire(lambda client: client("ROLE"))

    def is_up(self):
        return self.running() and not self.paused

    def is_primary(self):
        return self.role()[0] == b"master"

    def pause(self):
        super().pause()
        self.paused = True

    def resume(self):
        super().resume()
        self.paused = False

    def stop(self):
        self.resume()
        super().stop()

    def kill(self):
        super().kill()
        self.paused = False

    def restart(self):
        """Stops it, if it runs, and starts it again. Cluster.await_joined waits for the rest."""
        if self.running():
            self.stop()
        self.start()

    def _inquire(self, question):
        """A primary that loses office closes the connections whose replies had yet to leave."""
        with contextlib.suppress(EOFError), self._visit() as client:
            return question(client)
        with self._visit() as client:
            return question(client)

    @contextlib.contextmanager
    def _visit(self):
        with Client(self.address) as client:
            if self.login:
                client("AUTH", *self.login)
            yield client


class Cluster:
    """Nodes under a name of their own in an etcd.

    `lease` and `flags` are for the nodes that are added from then on. A short lease can end on a
    busy machine, so a test that sets one must survive elections that it did not ask for.
    """

    def __init__(self, etcd, lease=30, flags=()):
        self.etcd = etcd
        self.lease = lease
        self.flags = list(flags)
        self.name = f"test-{uuid.uuid4().hex[:12]}"
        self.prefix = f"/keybell/{self.name}/"
        self.nodes = []
        self._joined = set()
        self._resources = contextlib.ExitStack()

    def add(self, shard, *flags, relay=False, urls=None, wait=True, **options):
        """Starts a node, and waits until it has joined. `options` are those of Node and Server."""
        if relay:
            options["relay"] = Relay(self.etcd.port)
            self._resources.callback(options["relay"].close)
            urls = [f"{self.etcd.url.rpartition(':')[0]}:{options['relay'].port}"]
        words = ["--cluster-enabled", "yes", "--cluster-name", self.name]
        words += ["--cluster-etcd", *(urls or [member.url for member in self.etcd.members])]
        words += ["--cluster-lease", self.lease, "--repl-diskless-sync-delay", 0]
        words += ["--shutdown-timeout", 0, *self.flags, *flags]
        node = self._resources.enter_context(Node(shard, *words, **options))
        # pytest shows what was printed only if the test fails.
        self._resources.callback(lambda: print(f"Log of {node}:\n{node.log()[-4000:]}"))
        self.nodes.append(node)
        if wait:
            self.await_joined(node)
        return node

    def start(self, *shards, replicas=0, **options):
        """Starts the first shards, with equal shares of the slots. Returns their primaries."""
        primaries = [self.add(shard, **options) for shard in shards]
        if len(shards) > 1:
            self.assign_slots(*shards)
        added = [self.add(shard, wait=False, **options) for shard in shards * replicas]
        self.await_joined(*added)
        return primaries

    def assign_slots(self, *shards):
        """Writes equal shares straight into etcd. No key moves, so there must be none yet."""
        lines = []
        for index, shard in enumerate(shards):
            first, end = (SLOT_COUNT * i // len(shards) for i in (index, index + 1))
            home = name_in([first], stem=shard)
            lines.append(f"home {home} shard {shard} slots {first}-{end - 1}\n")
        self.await_revision(self.etcd.put(self.prefix + "slots", "".join(lines)))

    def await_revision(self, revision=None, nodes=None):
        """Waits until the nodes that are up know etcd's records as of then, by default now."""
        revision = revision or int(self.etcd.call("kv/range", key="AA==")["header"]["revision"])
        for node in self.live_nodes() if nodes is None else nodes:
            wait_until(
                lambda: int(node.info("cluster")["cluster_etcd_revision"]) >= revision,
                f"{node} to reach revision {revision}",
            )

    def await_joined(self, *nodes):
        """Waits until each is a primary, or a replica that is linked and may succeed one."""
        for node in nodes:
            wait_until(lambda: self._has_joined(node), f"{node} to join")
        self._joined.update(nodes)
        self._await_news(*nodes)

    def live_nodes(self, shard=None):
        return [node for node in self.nodes if node.is_up() and shard in (None, node.shard)]

    def primary(self, shard):
        """Waits until a node that is up leads the shard, both by etcd and by its own account."""

        def leader():
            records = self.records()
            if f"leaders/{shard}" not in records:
                return None
            named = parse_fields(records[f"shards/{shard}"])["primary"]
            nodes = self.live_nodes(shard)
            return next((node for node in nodes if node.id == named and node.is_primary()), None)

        return wait_until(leader, f"shard {shard} to have a primary")

    def replicas(self, shard):
        primary = self.primary(shard)
        return [node for node in self.live_nodes(shard) if node is not primary]

    def records(self):
        """What the cluster has in etcd, as text."""
        return self.etcd.read(self.prefix)

    def end_lease(self, shard):
        """Its primary's, as if that had been silent for so long."""
        (leader,) = self.etcd.call("kv/range", key=encoded(f"{self.prefix}leaders/{shard}"))["kvs"]
        self.etcd.call("lease/revoke", ID=leader["lease"])

    def slots(self):
        """A set for each shard that has any."""
        holdings = map(parse_fields, self.records()["slots"].splitlines())
        return {each["shard"]: parse_slots(each["slots"]) for each in holdings if "slots" in each}

    def key_in(self, shard, stem="k"):
        """A key, also good as a hash tag, that now belongs to the shard."""
        return name_in(self.slots()[shard], stem)

    def rebalance(self, *words, via=None, timeout=3 * PATIENCE):
        """Runs CLUSTER REBALANCE with these further words, and returns the status at its end."""
        (via or self.live_nodes()[0])("CLUSTER", "REBALANCE", *words)
        return self.await_rebalanced(via, timeout)

    def rebalance_status(self, via=None):
        reply = (via or self.live_nodes()[0])("CLUSTER", "REBALANCE", "STATUS")
        return {name.decode(): value for name, value in as_dict(reply).items()}

    def await_rebalanced(self, via=None, timeout=3 * PATIENCE):
        def final_status():
            status = self.rebalance_status(via)
            return status if status["state"] == b"idle" else None

        status = wait_until(final_status, "the rebalance to end", timeout)
        self._await_news()
        return status

    def client(self, **options):
        """A RoutingClient, which is closed with the cluster."""
        client = RoutingClient(lambda: [node.address for node in self.live_nodes()], **options)
        self._resources.callback(client.close)
        return client

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self._resources.__exit__(*error)

    def _await_news(self, *reachable):
        """Each node's copy of etcd lags by itself. One with a relay may be cut off on purpose."""
        members = [node for node in self.live_nodes() if node in self._joined]
        self.await_revision(nodes=[node for node in members if node in reachable or not node.relay])

    def _has_joined(self, node):
        if not node.running():
            raise RuntimeError(f"{node} has exited:\n{node.log()}")
        if node.cluster_info()["cluster_state"] != "ok":
            return False
        role = node.role()
        if role[0] == b"master":
            return True
        shard = parse_fields(self.records().get(f"shards/{node.shard}", ""))
        return role[3] == b"connected" and node.id in shard.get("followers", "").split()
