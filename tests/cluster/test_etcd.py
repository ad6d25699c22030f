"""How a node reaches etcd, and what it does when that goes wrong."""

import base64
import os
import shutil
import socket

import pytest

from cluster.etcd import EtcdError, encoded, prefix_range
from cluster.relay import Relay
from support.certificates import Authority
from support.server import free_port, run_keybell
from support.waiting import wait_until

PASSWORD = 'a "pass" word\\'
LOGIN = ["--cluster-etcd-user", "node", "--cluster-etcd-password"]


def link(node, field):
    return node.info("cluster")[f"cluster_etcd_{field}"]


def await_up(node):
    wait_until(lambda: link(node, "status") == "up", "etcd to be in use")


def await_writable(node):
    wait_until(lambda: node.probe("SET", "k", "v") == "OK", "a write to be taken")


def add_stranger(cluster, name):
    """Makes a change in etcd that nodes show, as a member."""
    cluster.etcd.put(f"{cluster.prefix}members/{name * 40}", "shard a host 127.0.0.1 port 0")


def await_strangers(node, names):
    def known():
        ids = [line.split()[0] for line in node("CLUSTER", "NODES").decode().splitlines()]
        return sorted(each[0] for each in ids if len(set(each)) == 1)

    wait_until(lambda: known() == list(names), f"the members {names}")


def is_watch(first_bytes):
    return first_bytes.startswith(b"POST /v3/watch")


@pytest.fixture
def relay_to(resources):
    def make(etcd, **options):
        relay = Relay(etcd.port, **options)
        resources.callback(relay.close)
        return relay

    return make


@pytest.mark.parametrize(
    "flags, cause",
    [
        ([], "needs cluster-etcd"),
        (["127.0.0.1:{port}"], "must start with http"),
        (["http://root:sesame@127.0.0.1:{port}"], "use cluster-etcd-user"),
        (["https://127.0.0.1:{port}", "http://127.0.0.1:{port}"], "all http or all https"),
        (["http://127.0.0.1:{port}", "--cluster-etcd-password", "sesame"], "cluster-etcd-user"),
        (["http://127.0.0.1:{port}", "--cluster-etcd-ca-cert-file", "ca"], "need https URLs"),
        (["https://127.0.0.1:{port}", "--cluster-etcd-ca-cert-file", "ca"], "No such file"),
        (["https://127.0.0.1:{port}", "--cluster-etcd-key-file", "key"], "cluster-etcd-cert-file"),
    ],
)
def test_bad_settings_stop_the_start(flags, cause, tmp_path):
    words = ["--port", free_port(), "--cluster-enabled", "yes", "--cluster-shard", "a"]
    if flags:
        words += ["--cluster-etcd", *(flag.format(port=free_port()) for flag in flags)]
    outcome = run_keybell(*words, cwd=tmp_path)
    assert outcome.returncode == 1
    assert cause in outcome.stdout + outcome.stderr
    assert "sesame" not in outcome.stdout + outcome.stderr


def test_a_dead_first_url_is_passed_over(cluster):
    with socket.socket() as nowhere:
        nowhere.bind(("127.0.0.1", 0))
        dead = f"http://127.0.0.1:{nowhere.getsockname()[1]}"
        node = cluster.add("a", urls=[dead, cluster.etcd.url])
        await_up(node)
    assert link(node, "url") == cluster.etcd.url
    complaint = f"Cannot use etcd at {dead}: cannot connect"
    node.await_log(complaint)
    assert node.log().count(complaint) == 1


def test_a_url_may_have_an_ipv6_address(cluster, relay_to):
    try:
        relay = relay_to(cluster.etcd, host="::1")
    except OSError:
        pytest.skip("this host has no IPv6")
    await_up(cluster.add("a", urls=[f"http://[::1]:{relay.port}"], wait=False))


@pytest.mark.limit("etcd's silence")
def test_a_member_that_hangs_is_left(cluster, relay_to):
    cluster.lease = 3
    relay = relay_to(cluster.etcd)
    node = cluster.add("a", urls=[f"http://127.0.0.1:{relay.port}", cluster.etcd.url])
    relay.cut()
    add_stranger(cluster, "1")
    await_strangers(node, "1")
    wait_until(lambda: link(node, "url") == cluster.etcd.url)
    await_up(node)
    await_writable(node)


def test_a_member_without_its_quorum_is_not_believed(start_etcd, make_cluster):
    etcd = start_etcd("--heartbeat-interval", 50, "--election-timeout", 500, members=2)
    node = make_cluster(etcd, lease=3).add("a", urls=[etcd.url])
    etcd.members[1].kill()
    node.await_log("no leader")
    wait_until(lambda: str(node.probe("SET", "k", "v")).startswith("CLUSTERDOWN"))
    etcd.members[1].start()
    await_writable(node)


def test_an_outage_and_its_end_are_logged_once(start_etcd, make_cluster):
    cluster = make_cluster(start_etcd(), lease=3)
    node = cluster.add("a")
    cluster.etcd.kill()
    before = int(link(node, "failures"))
    wait_until(lambda: int(link(node, "failures")) > before + 6)
    assert link(node, "status") == "down"
    node.await_log("Connection refused")
    assert node.log().count("Connection refused") == 1
    logged = len(node.log())

    cluster.etcd.start()
    node.await_log(f"Using etcd at {cluster.etcd.url} again")
    await_up(node)
    add_stranger(cluster, "1")
    await_strangers(node, "1")
    await_writable(node)
    assert "restored" not in node.log()[logged:]


def test_a_node_waits_for_an_etcd_that_starts_later(start_etcd, make_cluster):
    cluster = make_cluster(start_etcd())
    cluster.etcd.kill()
    node = cluster.add("a", wait=False)
    node.await_log("Connection refused")
    cluster.etcd.start()
    cluster.await_joined(node)


@pytest.mark.parametrize("later_writes", [0, 10], ids=["behind", "already-past"])
def test_a_restored_etcd_is_followed_back(start_etcd, make_cluster, tmp_path, later_writes):
    cluster = make_cluster(etcd := start_etcd())
    node = cluster.add("a", relay=True)
    add_stranger(cluster, "1")
    etcd.kill()
    shutil.copytree(etcd.data / "member", tmp_path / "backup", ignore=lambda *_: ["0.tmp", "1.tmp"])
    etcd.start()
    add_stranger(cluster, "2")
    add_stranger(cluster, "3")
    await_strangers(node, "123")

    node.relay.cut()
    etcd.kill()
    shutil.rmtree(etcd.data / "member")
    shutil.move(tmp_path / "backup", etcd.data / "member")
    etcd.start()
    add_stranger(cluster, "4")
    for _ in range(later_writes):
        etcd.put("elsewhere", "")
    node.relay.heal()
    await_strangers(node, "14")


def test_a_wiped_etcd_is_noticed(start_etcd, make_cluster):
    cluster = make_cluster(start_etcd())
    node = cluster.add("a")
    cluster.etcd.wipe()
    node.await_log("etcd has been restored or replaced")
    wait_until(lambda: str(node.probe("SET", "k", "v")).startswith("CLUSTERDOWN"))


def test_a_silent_watch_is_noticed(cluster):
    cluster.lease = 3
    node = cluster.add("a", relay=True)
    await_up(node)
    node.relay.hold(is_watch)
    add_stranger(cluster, "1")
    await_strangers(node, "1")
    node.await_log("the watch failed")
    cluster.etcd.delete(f"{cluster.prefix}members/{'1' * 40}")
    await_strangers(node, "")
    node.relay.heal()
    await_up(node)


def test_a_compacted_watch_starts_afresh(start_etcd, make_cluster):
    cluster = make_cluster(etcd := start_etcd())
    node = cluster.add("a", "--loglevel", "verbose", relay=True)
    loads = int(link(node, "loads"))
    node.relay.hold(is_watch)
    node.relay.drop_connections()
    wait_until(lambda: int(link(node, "loads")) > loads, "a new watch")

    add_stranger(cluster, "1")
    etcd.put("elsewhere", "")
    etcd.call("kv/compaction", revision=etcd.put("elsewhere", ""), physical=True)
    node.relay.heal()
    node.await_log("compacted")
    add_stranger(cluster, "2")
    await_strangers(node, "12")
    await_up(node)


def test_many_records_are_read_once(cluster):
    for batch in range(10):
        keys = [f"{cluster.prefix}other/{batch}-{number}" for number in range(100)]
        puts = [{"key": encoded(key), "value": encoded(os.urandom(500))} for key in keys]
        cluster.etcd.call("kv/txn", success=[{"request_put": put} for put in puts])
    node = cluster.add("a")
    for name in "123":
        add_stranger(cluster, name)
    await_strangers(node, "123")
    # It has no event for this, so only a check can tell it.
    cluster.await_revision(cluster.etcd.put("elsewhere", ""))
    assert int(link(node, "loads")) <= 1 + int(link(node, "failures"))


def lock(etcd, prefix):
    """Switches authentication on, with a user `node` that has the prefix and no more."""
    for name, password in ("root", "root"), ("node", PASSWORD):
        etcd.call("auth/user/add", name=name, password=password)
        etcd.call("auth/role/add", name=name)
        etcd.call("auth/user/grant", user=name, role=name)
    etcd.call("auth/role/grant", name="node", perm={"permType": 2, **prefix_range(prefix)})
    etcd.call("auth/enable")
    log_in(etcd)


def log_in(etcd):
    etcd.token = None
    etcd.token = etcd.call("auth/authenticate", name="root", password="root")["token"]


def test_a_wrong_password_is_named_and_can_be_mended(start_etcd, make_cluster):
    cluster = make_cluster(start_etcd("--bcrypt-cost", 4))
    lock(cluster.etcd, cluster.prefix)
    node = cluster.add("a", wait=False)
    node.await_log("it needs cluster-etcd-user")
    node("CONFIG", "SET", "cluster-etcd-user", "node", "cluster-etcd-password", "sesame")
    node.await_log("invalid user ID or password")
    assert link(node, "status") == "down"

    node("CONFIG", "SET", "cluster-etcd-password", PASSWORD)
    cluster.await_joined(node)
    await_up(node)
    assert "sesame" not in node.log() and PASSWORD not in node.log()
    assert "needs cluster-etcd-user" in node.call("CONFIG", "SET", "cluster-etcd-user", "")


def test_a_user_without_the_prefix_is_told_so(start_etcd, make_cluster):
    cluster = make_cluster(start_etcd("--bcrypt-cost", 4))
    lock(cluster.etcd, "/elsewhere/")
    node = cluster.add("a", *LOGIN, PASSWORD, wait=False)
    node.await_log(f"does not let this node read {cluster.prefix}")


def test_an_expired_token_is_replaced(start_etcd, make_cluster, tmp_path):
    secret = tmp_path / "secret"
    secret.write_bytes(base64.b64encode(os.urandom(32)))
    tokens = f"jwt,priv-key={secret},sign-method=HS256,ttl=8s"
    cluster = make_cluster(etcd := start_etcd("--bcrypt-cost", 4, "--auth-token", tokens))
    node = cluster.add("a", *LOGIN, PASSWORD)
    lock(etcd, cluster.prefix)

    def follows_etcd():
        log_in(etcd)
        cluster.await_revision(etcd.put("elsewhere", ""))

    def token_has_expired():
        try:
            etcd.read("elsewhere")
        except EtcdError as error:
            return "invalid auth token" in str(error)

    follows_etcd()
    log_in(etcd)  # later than the node did
    wait_until(token_has_expired)
    follows_etcd()
    assert "token" not in node.log()


def trusting(authority):
    return ["--cluster-etcd-ca-cert-file", authority.file]


def test_etcd_must_have_a_certificate_for_its_name(
    start_etcd, make_cluster, authority, relay_to, tmp_path
):
    cluster = make_cluster(etcd := start_etcd(tls=authority))
    node = cluster.add("a", *trusting(Authority(tmp_path, "another")), wait=False)
    node.await_log("certificate verify failed")
    url = f"https://127.0.0.2:{relay_to(etcd, host='127.0.0.2').port}"
    cluster.add("b", *trusting(authority), urls=[url], wait=False).await_log("IP address mismatch")
    cluster.add("c", wait=False).await_log("certificate verify failed")
    assert cluster.records() == {}

    assert "No such file" in node.call("CONFIG", "SET", "cluster-etcd-ca-cert-file", "absent")
    node("CONFIG", "SET", "cluster-etcd-ca-cert-file", authority.file)
    cluster.await_joined(node)
    cluster.add("d", *trusting(authority), urls=[f"https://localhost:{etcd.port}"])


def test_https_never_falls_back_to_plain(cluster, authority):
    url = cluster.etcd.url.replace("http", "https")
    cluster.add("a", *trusting(authority), urls=[url], wait=False).await_log("TLS handshake")
    assert cluster.records() == {}


def test_a_node_shows_its_certificate(start_etcd, make_cluster, authority):
    etcd = start_etcd("--client-cert-auth", "--trusted-ca-file", authority.file, tls=authority)
    cluster = make_cluster(etcd, flags=trusting(authority))
    cluster.add("a", wait=False).await_log("certificate")
    assert cluster.records() == {}

    certificate, key = authority.issue("node", password="sesame")
    flags = ["--cluster-etcd-cert-file", certificate, "--cluster-etcd-key-file", key]
    await_writable(cluster.add("b", *flags, "--cluster-etcd-key-file-pass", "sesame"))
