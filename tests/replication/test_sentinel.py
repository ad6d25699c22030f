"""Redis's own Sentinel watches Keybell and fails it over."""

import functools
import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import redis
import redis.sentinel

from replication.links import ask, cut_off, status
from replication.sentinels import LONG_WAIT, NEVER_MS, SERVICE, Deployment, hasten, replicas_of
from support.client import Client
from support.feeds import records
from support.order_job import ConfirmingShop, OrderJob, example
from support.paths import ROOT, program, require_peer
from support.waiting import PATIENCE, wait_until


@pytest.fixture
def deploy(start, tmp_path):
    return functools.partial(Deployment, start, tmp_path)


def write_confirmed(deployment, primary, key):
    """Returns the number of keys."""
    steps = [["SET", key, 1], ["WAIT", 2, 0], ["DBSIZE"]]
    *replies, size = deployment.read(primary, lambda client: client.pipeline(steps))
    assert replies == ["OK", 2]
    return size


def test_every_server_keeps_its_new_role_through_a_restart(deploy):
    deployment = deploy("password")
    old = deployment.settle()
    write_confirmed(deployment, old, "before")
    deployment.fail_over(old)
    old.start()
    new = deployment.settle()
    assert write_confirmed(deployment, new, "after") == 2

    for process in deployment.sentinels + deployment.servers:
        process.kill()
    for server in deployment.servers:
        server.start()
        own = deployment.status(server)
        expected = ("master", None) if server is new else ("slave", str(new.port))
        assert (own["role"], own.get("master_port")) == expected
    assert write_confirmed(deployment, new, "restarted") == 3


def test_it_moves_the_primary_from_redis_to_the_preferred_keybell(deploy):
    deployment = deploy("users", names=("redis", "redis", "keybell"))
    keybell, sentinel = deployment.servers[2], deployment.sentinels[0]
    write_confirmed(deployment, deployment.settle(), "before")
    deployment.ask(keybell, "CONFIG", "SET", "replica-priority", 7)
    wait_until(lambda: replicas_of(sentinel)[keybell.port][b"slave-priority"] == b"7")

    # After four of its publish-periods, a sentinel undoes a promotion that it has not heard of.
    # Hastened, that is sooner than the leader looks, which it does once a second.
    for bystander in deployment.sentinels[1:]:
        ask(bystander, "SENTINEL", "DEBUG", "publish-period", NEVER_MS)

    # On a slow machine the leader can give up.
    def has_moved():
        with sentinel.connect() as client:
            client.call("SENTINEL", "FAILOVER", SERVICE)
        return deployment.settle() is keybell

    wait_until(has_moved, "the failover", LONG_WAIT)
    assert write_confirmed(deployment, keybell, "after") == 2
    assert deployment.ask(keybell, "ACL", "LOG") == []


@pytest.mark.parametrize("name", ["keybell", "redis"])
def test_a_replica_that_cannot_reach_a_new_primary_shows_its_age(name, primary, add_replica):
    """Sentinel promotes no replica whose link has been down for long, and takes -1 as short."""
    replica = add_replica(primary, name=name)
    with cut_off(primary, replica):
        assert int(status(replica)["master_link_down_since_seconds"]) >= 0
    ask(replica, "REPLICAOF", "NO", "ONE")
    with cut_off(primary, replica):
        assert status(replica)["master_link_down_since_seconds"] == "-1"


def connect_through(sentinels, login):
    return redis.sentinel.Sentinel(sentinels).master_for(
        SERVICE, username=login[0], password=login[1], decode_responses=True
    )


class ConfirmedOrderJob(OrderJob):
    def __init__(self, connect, seed, before_wave):
        super().__init__(connect, seed)
        self._shop = ConfirmingShop(connect(), seed, 2, before_wave)


def test_the_order_job_misses_no_confirmed_order(deploy):
    deployment = deploy("users")
    deployment.settle()

    def count_waves(server):
        return len(deployment.ask(server, "KEYS", "placed:*"))

    def count_records(server):
        return deployment.ask(server, "XLEN", example.FEED)

    def outcome(client):
        return records(client, example.FEED), client("LRANGE", example.OUTBOX, 0, -1)

    def cut_off_replicas(primary):
        deployment.ask(primary, "ACL", "SETUSER", "replica", "off")
        assert deployment.ask(primary, "CLIENT", "KILL", "TYPE", "replica") == 2

    def crash_with_orders_of_its_own(old, wave):
        wait_until(lambda: count_waves(old) > wave, "orders that no replica gets", LONG_WAIT)
        replicas = [server for server in deployment.servers if server is not old]
        assert [count_waves(replica) for replica in replicas] == [wave, wave]
        shared = max(map(count_records, replicas))
        deployment.fail_over(old)
        with deployment.keeping_away():
            old.start()
            wait_until(lambda: count_records(old) > shared, "records that are only there")
            assert deployment.status(old)["role"] == "master"
        deployment.settle()

    def crash(old):
        deployment.fail_over(old)
        old.start()
        deployment.settle()

    crashes = []

    def before_wave(wave):
        if wave not in (12, 28):
            return
        for earlier in crashes:
            earlier.result()
        primary = deployment.settle()
        if wave == 12:
            cut_off_replicas(primary)
            crashes.append(operator.submit(crash_with_orders_of_its_own, primary, wave))
        else:
            crashes.append(operator.submit(crash, primary))

    addresses = [sentinel.address for sentinel in deployment.sentinels]
    connect = functools.partial(connect_through, addresses, deployment.login)
    with ThreadPoolExecutor(1) as operator, ConfirmedOrderJob(connect, 1, before_wave) as job:
        try:
            job.run([job.kill_a_worker] * 4)
        finally:
            assert [ended.result() for ended in crashes] == [None, None]
        job.check()

    write_confirmed(deployment, deployment.settle(), "done")
    first, second, third = (deployment.read(server, outcome) for server in deployment.servers)
    assert first == second == third


def test_the_example_fails_over_and_cleans_up(tmp_path):
    require_peer("redis")
    output, scratch = tmp_path / "output", tmp_path / "scratch"
    scratch.mkdir()

    def await_line(pattern):
        def find():
            assert process.poll() is None, output.read_text()
            return re.search(pattern, output.read_text())

        return wait_until(find, pattern, LONG_WAIT)

    words = [sys.executable, "-u", ROOT / "examples/sentinel.py", "--server", program("keybell")]
    with output.open("w") as file:
        process = subprocess.Popen(words, stdout=file, stderr=file, env={"TMPDIR": scratch})
    try:
        await_line("Ctrl-C")
        servers = await_line(r"Servers: +(.*)")[1].split()
        sentinels = await_line(r"Sentinels: +(.*)")[1].split()
        for port in sentinels:
            with Client(("127.0.0.1", int(port))) as sentinel:
                hasten(sentinel)
        tools = {"PATH": f"{program('redis').parent}:/usr/bin:/bin"}
        for command in re.findall(r"^    (.*)", output.read_text(), re.MULTILINE):
            answer = subprocess.check_output(command, shell=True, env=tools, timeout=PATIENCE)
            assert b"ERR" not in answer
        await_line(r"\d+ is a replica again")
        read = await_line(r"redis-cli .* XRANGE .*")[0]
        wait_until(lambda: b"2 tickets" in subprocess.check_output(read, shell=True, env=tools))
    finally:
        process.send_signal(signal.SIGINT)
        process.wait(LONG_WAIT)
    assert process.returncode == 0
    assert list(scratch.iterdir()) == []
    for port in servers + sentinels:
        with pytest.raises(ConnectionRefusedError):
            Client(("127.0.0.1", int(port)))
