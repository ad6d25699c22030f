"""MONITOR, SLOWLOG, LATENCY, MEMORY, DEBUG and INFO, on real servers."""

import re
import subprocess

import pytest

from support.paths import redis_cli
from support.resp import as_dict
from support.waiting import wait_until

SECRET = "hunter2"
WITH_SECRETS = [
    ["AUTH", SECRET],
    ["auth", "default", SECRET],
    ["HELLO", 2, "AUTH", "default", SECRET],
    ["HELLO", 2, "SETNAME", "auth", "auth", "auth", SECRET],
    ["HELLO", "AUTH", SECRET],
    ["ACL", "SETUSER", "someone", "on", ">" + SECRET],
    ["ACL", "DRYRUN", "default", "AUTH", SECRET],
    ["COMMAND", "GETKEYS", "MIGRATE", "host", 1, "k", 0, 5, "AUTH", SECRET],
    ["COMMAND", "GETKEYS", "MIGRATE", "host", 1, "k", 0, 5, "AUTH2", "someone", SECRET],
    ["CONFIG", "SET", "requirepas", SECRET],
    ["CONFIG", "SET", "timeout", "requirepass", SECRET],
    ["CONFIG", "SET", "masterauth", SECRET],
    ["CONFIG", "SET", "timeout", 0, "RequirePass", SECRET],
]


def monitored(server, commands):
    """MONITOR's lines for these commands, without their times and addresses."""
    monitor, client = server.connect(), server.connect()
    monitor("MONITOR")
    for command in commands:
        client.call(*command)
    client("ECHO", "the end")
    lines = iter(monitor.read, None)
    found = []
    while not (line := next(lines)).endswith('"the end"'):
        assert re.match(r"\d{10}\.\d{6} \[", line)
        found.append(re.sub(r"127\.0\.0\.1:\d+", "client", line.split(" ", 1)[1]))
    return found


def test_monitor_shows_what_redis_shows(start_server):
    commands = [
        ["SET", "a b", b'\x00\xff"\\\r\n'],
        ["LPUSH", "a b", "fails"],
        ["GET"],
        ["CONFIG", "GET", "port"],
        ["MULTI"],
        ["SELECT", 2],
        ["incr", "n"],
        ["EXEC"],
        ["EVAL", "redis.call('set', KEYS[1], 7) return redis.call('get', 'n')", 1, "k"],
        ["MULTI"],
        ["EVAL", "redis.call('select', 3) return redis.call('ping')", 0],
        ["EXEC"],
        ["BLPOP", "nothing", 0.001],
        ["AUTH", "someone", SECRET],
    ]
    assert monitored(start_server(), commands) == monitored(start_server(name="redis"), commands)


def test_monitor_shows_a_blocked_command_once(server):
    monitor, waiter, client = server.connect(), server.connect(), server.connect()
    monitor("MONITOR")
    waiter.send("BLPOP", "jobs", 0)
    assert monitor.read().endswith('"BLPOP" "jobs" "0"')
    client("RPUSH", "jobs", "x")
    client("PING")
    assert [monitor.read().split('"')[1] for _ in range(2)] == ["RPUSH", "PING"]


@pytest.mark.parametrize("name", ["keybell", "redis"])
def test_a_monitor_keeps_away_from_the_data_until_reset(start_server, name):
    client = start_server(name=name).connect()
    client("MONITOR")
    for command in (["GET", "k"], ["SET", "k", "v"], ["PUBLISH", "channel", "message"]):
        assert client.call(*command) == "ERR Replica can't interact with the keyspace"
    assert client("PING") == "PONG"
    assert client.read().endswith('] "PING"')
    assert client.pipeline([["RESET"], ["SET", "k", "v"], ["GET", "k"]]) == ["RESET", "OK", b"v"]


def test_errors_of_scripts_are_counted_as_redis_counts_them(start_server):
    def counts(name):
        client = start_server(name=name).connect()
        client("CONFIG", "RESETSTAT")
        client("SET", "k", "v")
        client.call("EVAL", "redis.pcall('lpush', 'k', 1) redis.pcall('save') return 1", 0)
        client.call("EVAL", "return redis.error_reply('MINE oh')", 0)
        client.call("EVAL", "error('oh')", 0)
        client.call("EVAL", "redis.call('nope')", 0)
        client.call("EVAL", "return redis.call('lpush', 'k', 1)", 0)
        client.call("EVAL", "return redis.pcall('lpush', 'k', 1)", 0)
        figures = client.info("commandstats", "errorstats")
        return {field: re.sub(r"usec.*?,|,slowlog.*", "", figures[field]) for field in figures}

    assert counts("keybell") == counts("redis")


def test_a_monitor_that_does_not_read_is_closed(start_server):
    server = start_server("--client-output-buffer-limit", "normal 1mb 0 0", "--appendonly", "no")
    monitor, client = server.connect(), server.connect()
    monitor("MONITOR")

    def closed():
        client("EXISTS", "k" * 500_000)
        return client.info("clients")["connected_clients"] == "1"

    wait_until(closed)
    assert client.info("stats")["client_output_buffer_limit_disconnections"] == "1"


def test_secrets_are_never_shown(start_server):
    server = start_server("--slowlog-log-slower-than", 0)
    operator = server.connect()
    lines = monitored(server, WITH_SECRETS)
    assert '[0 client] "auth" "(redacted)" "(redacted)"' in lines
    logged = [entry[3] for entry in operator("SLOWLOG", "GET", -1)]
    assert [b"CONFIG", b"SET", b"timeout", b"0", b"RequirePass", b"(redacted)"] in logged
    assert sum(b"(redacted)" in words for words in logged) == len(WITH_SECRETS)
    assert SECRET not in repr([lines, logged]) + server.log()


def test_a_renamed_command_keeps_its_secrets(start_server):
    server = start_server("--rename-command", "auth", "login", "--slowlog-log-slower-than", 0)
    assert monitored(server, [["login", SECRET]]) == ['[0 client] "auth" "(redacted)"']
    assert SECRET not in repr(server.connect()("SLOWLOG", "GET"))


@pytest.mark.parametrize("name", ["keybell", "redis"])
@pytest.mark.limit("`SLOWLOG`")
def test_slowlog_shortens_and_forgets(start_server, name):
    server = start_server("--slowlog-log-slower-than", 0, "--slowlog-max-len", 3, name=name)
    client = server.connect()
    client("CLIENT", "SETNAME", "shop")
    client("SET", "k", "v" * 130)
    client("SADD", "s", *range(40))
    newest, older = client("SLOWLOG", "GET", 2)
    assert newest[0] == older[0] + 1
    assert newest[3][29:] == [b"27", b"28", b"... (11 more arguments)"]
    assert older[3] == [b"SET", b"k", b"v" * 128 + b"... (2 more bytes)"]
    assert older[4:] == [b"127.0.0.1:%d" % client.socket.getsockname()[1], b"shop"]
    assert client("SLOWLOG", "LEN") == 3
    client("CONFIG", "SET", "slowlog-max-len", 1)
    assert client("SLOWLOG", "LEN") == 1


def test_a_sleep_is_seen_everywhere(start_server):
    flags = ["--enable-debug-command", "local", "--latency-monitor-threshold", 20]
    client = start_server(*flags).connect()
    client("DEBUG", "SLEEP", 0.03)
    (entry,) = [entry for entry in client("SLOWLOG", "GET") if entry[3][0] == b"DEBUG"]
    assert entry[2] >= 29_900
    assert max(millis for _, millis in client("LATENCY", "HISTORY", "command")) >= 29
    assert client.info("commandstats")["cmdstat_debug"].startswith(f"calls=1,usec={entry[2]},")


def test_info_has_the_sections_asked_for(client):
    def headings(*names):
        return re.findall(r"^# (\w+)", client("INFO", *names).decode(), re.MULTILINE)

    long_ones = ["Commandstats", "Latencystats", "Eventstats"]
    assert {"Server", "Modules", "Errorstats", "Keyspace"} <= set(headings())
    assert [name for name in headings("all") if name not in headings()] == long_ones
    assert headings("default") == headings() and headings("everything") == headings("ALL")
    assert headings("commandstats", "cpu", "bogus") == ["CPU", "Commandstats"]
    names = re.findall(r"^([^#:\r\n]+):", client("INFO", "all").decode(), re.MULTILINE)
    assert len(names) == len(set(names))


def test_redis_cli_finds_its_figures(server, client):
    client("SETRANGE", "k", 5 << 20, "x")
    cli = [redis_cli(), "-p", str(server.port), "--stat"]
    with subprocess.Popen(["stdbuf", "-oL", *cli], stdout=subprocess.PIPE, text=True) as process:
        lines = [process.stdout.readline() for _ in range(3)]
        process.kill()
    keys, memory, clients, blocked, *_ = lines[2].split()
    assert (keys, blocked) == ("1", "0") and int(clients) >= 2
    assert float(memory.removesuffix("M")) > 5


@pytest.mark.needs_release_build
def test_memory_figures_follow_the_data(client):
    def stats():
        return as_dict(client("MEMORY", "STATS"))

    size = 40 << 20
    before = stats()
    assert b"nothing stands out" in client("MEMORY", "DOCTOR")
    client("SETRANGE", "k", size, "x")
    after = stats()
    assert size <= after[b"dataset.bytes"] - before[b"dataset.bytes"] + 100_000 <= 2.1 * size
    assert after[b"total.allocated"] == after[b"dataset.bytes"] + after[b"overhead.total"]
    assert after[b"keys.count"] == 1 and b"db.0" in after and b"db.0" not in before
    client("FLUSHALL", "SYNC")
    assert int(client.info("memory")["used_memory_peak"]) >= after[b"total.allocated"]
    wait_until(lambda: b"at the peak" in client("MEMORY", "DOCTOR"))
    assert b"jemalloc" in client("MEMORY", "MALLOC-STATS")


def test_debug_answers_as_redis_does(start_server, protocol):
    kinds = "string integer double bignum null array set map verbatim true false attrib push x"
    commands = [["DEBUG", "PROTOCOL", kind] for kind in kinds.split()]
    commands += [["DEBUG", "ERROR", "MINE oh"], ["DEBUG", "bogus"], ["DEBUG", "SLEEP"]]
    commands += [["DEBUG", "DIGEST"], ["DEBUG", "DIGEST-VALUE", "missing"], ["ECHO", "the end"]]

    def answers(name):
        client = start_server("--enable-debug-command", "yes", name=name).connect(protocol)
        for command in commands:
            client.send(*command)
        return client.read_raw_until(b"the end\r\n")

    assert answers("keybell") == answers("redis")


def test_the_digest_follows_the_content_alone(start_server):
    server = start_server("--enable-debug-command", "yes")
    client = server.connect()
    changes = [
        ["SET", "k", "v"],
        ["PEXPIREAT", "k", 4_000_000_000_000],
        ["MOVE", "k", 1],
        ["RPUSH", "list", "a", "b"],
        ["LMOVE", "list", "list", "LEFT", "RIGHT"],
        ["SADD", "set", *(f"m{i}" for i in range(300))],
        ["HSET", "hash", *range(600)],
        ["HPEXPIREAT", "hash", 4_000_000_000_000, "FIELDS", 1, 0],
        ["ZADD", "ranks", 1, "a"],
        ["ZADD", "ranks", 1.5, "a"],
        ["XADD", "stream", "1-1", "f", "v"],
        ["XGROUP", "CREATE", "stream", "group", 0],
        ["XREADGROUP", "GROUP", "group", "me", "STREAMS", "stream", ">"],
        ["BF.ADD", "filter", "a"],
        ["BF.ADD", "filter", "b"],
    ]
    digests = []
    for change in changes:
        client(*change)
        digests.append(client("DEBUG", "DIGEST"))
    assert len(set(digests)) == len(changes)
    server.stop()
    server.start()
    assert server.connect()("DEBUG", "DIGEST") == digests[-1]


def test_a_replica_shows_and_counts_its_primarys_commands(start_server):
    flags = ["--enable-debug-command", "yes"]
    primary = start_server(*flags)
    replica = start_server(*flags, "--replicaof", "127.0.0.1", primary.port)
    writer, reader, monitor = primary.connect(), replica.connect(), replica.connect()
    wait_until(lambda: reader.info("replication")["master_link_status"] == "up")
    monitor("MONITOR")
    writer("RPUSH", "jobs", "x")
    assert any(line.endswith('"RPUSH" "jobs" "x"') for line in iter(monitor.read, None))
    assert reader.info("commandstats")["cmdstat_rpush"].startswith("calls=1,")
    assert reader("DEBUG", "DIGEST") == writer("DEBUG", "DIGEST") != "0" * 40
