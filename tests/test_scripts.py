"""Scripts on a real server: while they are busy, and beside other features."""

import pytest

from support.resp import Error, as_dict, encode
from support.waiting import PATIENCE, wait_until

SOON_BUSY = ("--busy-reply-threshold", 5)
FOR_EVER = "while true do end"
# WATCH is allowed while a script is busy, so another client can let this one go on.
UNTIL_WATCHED = "repeat until redis.call('info', 'clients'):find('watching_clients:1') "
KILLED = "ERR Script killed by user with SCRIPT KILL"


def is_error(reply, start):
    return isinstance(reply, Error) and reply.startswith(start)


def await_busy(server, client):
    # A PONG from the turn in which a script starts to write would wait for its end.
    server.await_log("has run for")
    wait_until(lambda: is_error(client.call("PING"), "BUSY"), "the script to be busy")


@pytest.fixture
def server(start_server):
    return start_server(*SOON_BUSY)


def test_a_busy_script_is_killed_and_its_pipeline_goes_on(server, client):
    runner = server.connect()
    runner.send_raw(encode(["INCR", "n"]) + encode(["EVAL", FOR_EVER, 0]) + encode(["INCR", "n"]))
    await_busy(server, client)
    # More input must not move the request that runs.
    runner.send("ECHO", "x" * 20_000)
    newcomer = server.connect(protocol=3)
    for words in [["GET", "n"], ["FUNCTION", "KILL"], ["FUNCTION", "STATS"], ["SHUTDOWN"]]:
        assert newcomer.call(*words) == (
            "BUSY Redis is busy running a script. You can only call SCRIPT KILL or SHUTDOWN NOSAVE."
        )
    newcomer.hang_up()
    assert client("SCRIPT", "KILL") == "OK"
    assert runner.read() == 1
    assert is_error(runner.read(), KILLED)
    assert [runner.read(), runner.read()] == [2, b"x" * 20_000]
    assert is_error(client.call("SCRIPT", "KILL"), "NOTBUSY")


def test_requests_that_came_with_the_script_are_answered_once(server):
    runner, *others = [server.connect() for _ in range(4)]
    for _ in range(10):
        runner.send("EVAL", FOR_EVER, 0)
        for other in others:
            other.send_raw(encode(["INCR", "n"]) * 100)
        replies = [other.read() for other in others for _ in range(100)]
        await_busy(server, others[0])
        others[0]("SCRIPT", "KILL")
        assert is_error(runner.read(), KILLED)
        counted = sum(not is_error(reply, "BUSY") for reply in replies)
        assert runner("INCRBY", "n", -counted) == 0


def test_a_caller_that_has_gone_can_still_have_its_script_killed(server, client):
    runner = server.connect()
    runner.send("EVAL", FOR_EVER, 0)
    await_busy(server, client)
    runner.close()
    await_busy(server, client)
    client("SCRIPT", "KILL")
    assert client("PING") == "PONG"


def test_a_busy_function_is_described_and_killed(server, client):
    library = f"#!lua name=a\nredis.register_function('spin', function() {FOR_EVER} end)"
    client("FUNCTION", "LOAD", library)
    runner = server.connect()
    runner.send("FCALL", "spin", 1, "k")
    await_busy(server, client)
    running = as_dict(as_dict(client("FUNCTION", "STATS"))[b"running_script"])
    assert (running[b"name"], running[b"command"]) == (b"spin", [b"FCALL", b"spin", b"1", b"k"])
    assert "only call FUNCTION KILL" in client.call("SCRIPT", "KILL")
    client("FUNCTION", "KILL")
    assert is_error(runner.read(), KILLED)


def test_a_transaction_that_meets_a_busy_script_is_discarded(server, client):
    runner = server.connect()
    runner.send("EVAL", FOR_EVER, 0)
    await_busy(server, client)
    assert client("MULTI") == "OK"
    assert is_error(client.call("INCR", "n"), "BUSY")
    server.connect()("SCRIPT", "KILL")
    assert is_error(runner.read(), KILLED)
    assert is_error(client.call("EXEC"), "EXECABORT")


def test_a_script_that_has_written_runs_to_its_end_before_anybody_hears_of_it(server, client):
    subscriber = server.connect()
    subscriber("SUBSCRIBE", "news")
    runner = server.connect()
    script = "redis.call('set', 'a', 1) redis.call('publish', 'news', 'a') "
    runner.send("EVAL", script + UNTIL_WATCHED + "return redis.call('incr', 'b')", 0)
    await_busy(server, client)
    assert is_error(client.call("SCRIPT", "KILL"), "UNKILLABLE")
    assert not subscriber.has_input()
    client("WATCH", "k")
    assert runner.read() == 1
    assert subscriber.read() == [b"message", b"news", b"a"]
    server.kill()
    server.start()
    assert server.connect()("MGET", "a", "b") == [b"1", b"1"]


@pytest.mark.parametrize("end", ["shutdown", "crash"])
def test_half_a_script_is_not_kept(server, client, end):
    client("SET", "k", "before")
    server.connect().send("EVAL", "redis.call('set', 'k', 'half') " + FOR_EVER, 0)
    await_busy(server, client)
    if end == "shutdown":
        with pytest.raises(EOFError):
            client("SHUTDOWN", "NOSAVE")
        assert server.process.wait(PATIENCE) == 0
    server.kill()
    server.start()
    assert server.connect()("GET", "k") == b"before"


def test_a_signal_ends_a_script_that_has_not_written(server, client):
    client("SET", "k", "v")
    server.connect().send("EVAL", FOR_EVER, 0)
    await_busy(server, client)
    server.stop()
    server.start()
    assert server.connect()("GET", "k") == b"v"


@pytest.mark.parametrize("end", ["shutdown", "signal"])
def test_nobody_hears_of_a_write_that_a_stop_loses(server, client, end):
    subscriber, runner = server.connect(), server.connect()
    subscriber("SUBSCRIBE", "news")
    for words in [["MULTI"], ["EVAL", FOR_EVER, 0], ["SET", "a", 1], ["PUBLISH", "news", "a"]]:
        runner(*words)
    runner.send("EXEC")
    await_busy(server, client)
    if end == "shutdown":
        client.send("SHUTDOWN", "NOSAVE")
        for listener in (runner, subscriber):
            with pytest.raises(EOFError):
                listener.read()
    else:
        server.process.terminate()
        assert runner.read()[1:] == ["OK", 1]
    assert server.process.wait(PATIENCE) == 0
    server.kill()
    server.start()
    assert server.connect()("EXISTS", "a") == (0 if end == "shutdown" else 1)


def test_a_function_that_fills_a_replica_does_not_stop_replication(start_server):
    library = (
        "#!lua name=a\nlocal kept redis.register_function{function_name = 'fill', "
        "flags = {'no-writes'}, callback = function() while true do kept = {kept} end end}"
    )
    primary = start_server("--repl-diskless-sync-delay", 0).connect()
    primary("FUNCTION", "LOAD", library)
    port = as_dict(primary("CONFIG", "GET", "port"))[b"port"].decode()
    replica = start_server("--replicaof", "127.0.0.1", port, "--lua-memory-limit", "4mb").connect()
    wait_until(lambda: replica.info()["master_link_status"] == "up", "the replica to sync")
    assert is_error(replica.call("FCALL_RO", "fill", 0), "ERR not enough memory")
    primary("FUNCTION", "LOAD", library.replace("=a", "=b").replace("'fill'", "'other'"))
    wait_until(lambda: len(replica("FUNCTION", "LIST")) == 2, "the second library")
    assert primary.info("stats")["sync_full"] == "1"


def test_time_passes_in_a_busy_script_but_no_key_expires(client):
    script = """
        local function now() local t = redis.call('time') return t[1] * 1e6 + t[2] end
        redis.call('set', 'k', 1, 'px', 2)
        local start = now()
        repeat until now() > start + 20000
        return redis.call('get', 'k')"""
    assert client("EVAL", script, 0) == b"1"


def test_a_library_that_loads_for_ever_is_refused(client):
    refusal = client.call("FUNCTION", "LOAD", f"#!lua name=a\n{FOR_EVER}")
    assert refusal == "ERR Error registering functions: ERR FUNCTION LOAD timeout"


def test_a_push_to_the_caller_follows_its_reply(server):
    client = server.connect(protocol=3)
    client.send("SUBSCRIBE", "news")
    client.read()
    assert client("EVAL", "return {1, redis.call('publish', 'news', 'x')}", 0) == [1, 1]
    assert list(client.read()) == [b"message", b"news", b"x"]


def test_calls_have_the_permissions_of_the_caller(client):
    client("ACL", "SETUSER", "ann", "on", "nopass", "+@scripting", "+get", "~a:*")
    client("AUTH", "ann", "any")
    checks = "local may = redis.acl_check_cmd return {may('get', 'a:1'), may('get', 'b') or 0}"
    assert client("EVAL", "#!lua\n" + checks, 0) == [1, 0]
    for call in ["redis.call('get', 'b')", "redis.call('set', 'a:1', 1)"]:
        assert is_error(client.call("EVAL", call, 0), "ERR ACL failure in script: ")


def test_a_replica_runs_and_refuses_what_redis_does(start_server):
    library = "#!lua name=a\nredis.register_function('f', function() return 1 end)"
    scripts = [
        f"{shebang}return redis.call({words})"
        for shebang in ["", "#!lua\n", "#!lua flags=no-writes\n"]
        + ["#!lua flags=no-writes,allow-stale\n"]
        for words in ["'echo', 1", "'get', 'k'", "'set', 'k', 2"]
    ]
    calls = [["EVAL", script, 0] for script in scripts] + [["FCALL", "f", 0]]

    def answers(name):
        primary = start_server("--repl-diskless-sync-delay", 0, name=name).connect()
        primary("FUNCTION", "LOAD", library)
        port = as_dict(primary("CONFIG", "GET", "port"))[b"port"].decode()
        replica = start_server("--replicaof", "127.0.0.1", port, name=name).connect()
        wait_until(lambda: replica.info()["master_link_status"] == "up", "the replica to sync")
        primary("FUNCTION", "LOAD", library.replace("=a", "=b").replace("'f'", "'g'"))
        primary("EVAL", "redis.call('set', 'k', 1)", 0)
        wait_until(lambda: replica("GET", "k") == b"1", "the script's write")
        assert len(replica("FUNCTION", "LIST")) == 2
        fresh = replica.pipeline(calls)

        replica("CONFIG", "SET", "replica-serve-stale-data", "no")
        primary("CONFIG", "SET", "requirepass", "shuts the replica out")
        primary("CLIENT", "KILL", "TYPE", "replica")
        wait_until(lambda: replica.info()["master_link_status"] == "down", "the link to break")
        return fresh + replica.pipeline(calls)

    for call, ours, theirs in zip(2 * calls, answers("keybell"), answers("redis")):
        assert ours == theirs, call


def test_any_command_may_be_called_without_harm(client):
    script = "return type(redis.pcall(unpack(ARGV)))"
    for name in client("COMMAND", "LIST"):
        arguments = [[], ["k"], [0], ["k", 0], [0, 0], ["k", "k", 0], [0, 0, 0], ["k", 0, 0, 0]]
        calls = [["EVAL", script, 0, *name.split(b"|"), *words] for words in arguments]
        assert set(client.pipeline(calls)) <= {b"table", b"string", b"number", b"boolean"}, name
