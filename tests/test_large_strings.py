"""Large strings, whose bytes keys share with connections and with their copies."""

import random

import pytest

from support.resp import encode
from support.waiting import wait_until

MB = 1 << 20
# More than a socket's buffers hold, so that most of a reply waits in the server.
HUGE = random.Random(1).randbytes(24 * MB)


def figure(client, name):
    return int(client.info("memory")[name])


def data_memory(client):
    memory = client.info("memory")
    return int(memory["used_memory"]) - int(memory["mem_not_counted_for_evict"])


@pytest.fixture
def server(start_server):
    return start_server("--appendonly", "no", "--save", "")


def start_reading(server):
    """A client whose reply to GET k is under way."""
    reader = server.connect()
    reader.send("GET", "k")
    wait_until(reader.has_input)
    return reader


each_change = pytest.mark.parametrize(
    "change",
    [
        ["SET", "k", HUGE[::-1]],
        ["EVAL", "redis.call('SET', 'k', string.rep('x', 24 * 2^20))", 0],
        ["SETRANGE", "k", len(HUGE) - 5, "edits"],
        ["BITFIELD", "k", "INCRBY", "u8", 8 * len(HUGE) - 8, 1],
        ["APPEND", "k", "more"],
        ["DEL", "k"],
        ["FLUSHALL", "ASYNC"],
    ],
    ids=lambda change: change[0],
)


@each_change
def test_a_reply_under_way_keeps_the_old_value(server, client, change):
    client("SET", "k", HUGE)
    reader = start_reading(server)
    client(*change)
    assert (client("GET", "k") == HUGE) is False
    assert (reader.read() == HUGE) is True


def test_a_value_counts_once_and_as_data_only_while_a_key_holds_it(server, client):
    empty = data_memory(client)
    client("SET", "k", HUGE)
    readers = [start_reading(server) for _ in range(3)]
    assert data_memory(client) - empty == pytest.approx(len(HUGE), abs=MB)
    assert figure(client, "mem_clients_normal") < 8 * MB

    client("DEL", "k")
    wait_until(lambda: figure(client, "mem_clients_normal") >= len(HUGE))
    wait_until(lambda: abs(data_memory(client) - empty) < MB)
    for reader in readers:
        reader.close()
    wait_until(lambda: figure(client, "mem_clients_normal") < 8 * MB)
    assert data_memory(client) == pytest.approx(empty, abs=MB)


@each_change
@pytest.mark.parametrize("source, target", [("k", "twin"), ("twin", "k")])
def test_a_copy_and_its_source_go_their_own_ways(client, change, source, target):
    client("SET", source, HUGE)
    client("COPY", source, target)
    client("MOVE", "twin", 1)
    client(*(["FLUSHDB", "ASYNC"] if change[0] == "FLUSHALL" else change))
    assert (client("GET", "k") == HUGE) is False
    client("SELECT", 1)
    assert (client("GET", "twin") == HUGE) is True


def test_each_copy_counts_in_full_whether_or_not_it_has_been_made(server, client):
    empty = data_memory(client)

    def await_values(count):
        wait_until(lambda: abs(data_memory(client) - empty - count * len(HUGE)) < MB)

    client("SET", "k", HUGE)
    reader = start_reading(server)
    for name in "abc":
        client("COPY", "k", name)
    await_values(4)
    assert figure(client, "mem_fragmentation_bytes") > -len(HUGE)
    for edited in "ak":
        client("SETRANGE", edited, 0, "edit")
        await_values(4)
    client("UNLINK", "k", "b")
    await_values(2)
    client("FLUSHALL", "ASYNC")
    await_values(0)
    assert (reader.read() == HUGE) is True
    wait_until(lambda: figure(client, "mem_not_counted_for_evict") < 8 * MB)
    await_values(0)


@pytest.mark.parametrize(
    "pop, rest, moved",
    [
        (["LPOP", "l"], "sb", ""),
        (["RPOP", "l"], "as", ""),
        (["RPOPLPUSH", "l", "m"], "as", "b"),
        (["LMOVE", "l", "l", "LEFT", "RIGHT"], "sba", ""),
        (["LMOVE", "l", "l", "LEFT", "LEFT"], "asb", ""),
    ],
)
def test_a_popped_element_outlasts_its_list(server, client, pop, rest, moved):
    elements = {"a": HUGE[1:], "s": b"small", "b": HUGE[2:]}
    empty = data_memory(client)
    client("RPUSH", "l", *elements.values())
    popper = server.connect()
    popper.send(*pop)
    wait_until(popper.has_input)
    for key, names in ("l", rest), ("m", moved):
        assert (client("LRANGE", key, 0, -1) == [elements[name] for name in names]) is True
    client("FLUSHALL", "SYNC")
    wait_until(lambda: abs(data_memory(client) - empty) < MB)
    assert (popper.read() == elements["b" if pop[0].startswith("R") else "a"]) is True
    wait_until(lambda: figure(client, "mem_not_counted_for_evict") < 8 * MB)


def test_scripts_and_silenced_clients_read_one(client):
    client("SET", "k", HUGE[:MB])
    assert (client("EVAL", "return redis.call('GET', 'k')", 0) == HUGE[:MB]) is True
    client.send_raw(encode(["CLIENT", "REPLY", "SKIP"]) + encode(["GET", "k"]))
    assert client("PING") == "PONG"
    client("RPUSH", "l", HUGE[:MB], HUGE[1:MB])
    client.send_raw(encode(["CLIENT", "REPLY", "SKIP"]) + encode(["LPOP", "l"]))
    assert (client("EVAL", "return redis.call('LPOP', 'l')", 0) == HUGE[1:MB]) is True
    assert client("EXISTS", "l") == 0


def test_a_length_alone_claims_no_memory(server, client):
    sender = server.connect()
    for part in b"*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$500000000\r\n", b"x" * 1000, b"x" * 1000:
        sender.send_raw(part)
        client("PING")
    assert figure(client, "mem_clients_normal") < MB


def send_all_but(sender, client, held_back):
    """Returns the end of a request to store a megabyte, once the server has begun to read it."""
    request = encode(["SET", "k", HUGE[:MB]])
    sender.send_raw(request[:-held_back])
    wait_until(lambda: figure(client, "mem_clients_normal") >= MB)
    return request[-held_back:]


@pytest.mark.parametrize("held_back", [1, 3, 65_537, 65_539, 300_000, 700_000])
def test_a_large_argument_may_pause_anywhere(server, client, held_back):
    sender = server.connect()
    sender.send_raw(send_all_but(sender, client, held_back))
    assert sender.read() == "OK"
    assert (sender("GET", "k") == HUGE[:MB]) is True


def test_hanging_up_within_a_large_argument_is_noticed(server, client):
    sender = server.connect()
    send_all_but(sender, client, 700_000)
    sender.close()
    wait_until(lambda: client.info("clients")["connected_clients"] == "1")
    assert client("EXISTS", "k") == 0


def test_a_slow_upload_is_no_idleness_but_a_stopped_one_is(server, client):
    sender = server.connect()
    sender("PING")
    rest = iter(send_all_but(sender, client, 900_000))
    # It falls idle later than the sender would.
    silent = server.connect()
    silent("CONFIG", "SET", "timeout", 2)

    def trickle_until_the_silent_one_is_closed():
        sender.send_raw(bytes([next(rest)]))
        return client.info("clients")["connected_clients"] == "2"

    wait_until(trickle_until_the_silent_one_is_closed)
    sender.send_raw(bytes(rest))
    assert sender.read() == "OK"

    send_all_but(sender, client, 900_000)
    wait_until(lambda: client.info("clients")["connected_clients"] == "1")


def test_large_arguments_count_against_the_limit_on_requests(server, client):
    client("CONFIG", "SET", "client-query-buffer-limit", "2mb")
    with pytest.raises((EOFError, ConnectionError)):
        server.connect()("MSET", "a", HUGE[: 3 * MB // 2], "b", HUGE[: 3 * MB // 2])
    assert client("DBSIZE") == 0


def test_every_way_to_store_one_survives_a_restart(start_server):
    server = start_server()
    client = server.connect()
    a, b, c = (HUGE[start : start + MB + start] for start in (0, 1, 2))
    for command in [
        ["APPEND", "plain", a],
        ["APPEND", "plain", b],
        ["SET", "timed", a, "EX", 1000],
        ["SET", "timed", b, "KEEPTTL"],
        ["MSET", "gone", a, "pair", b, "gone", "small", "other", c],
        ["RPUSH", "list", a, "small", b],
        ["SET", "list", c, "NX"],
        ["MULTI"],
        ["SET", "queued", c],
        ["EXEC"],
        ["COPY", "pair", "copy"],
        ["BGREWRITEAOF"],
        ["SETRANGE", "pair", 0, "edit"],
    ]:
        client(*command)
    expected = [a + b, b, b"small", b"edit" + b[4:], c, c, b]
    for _ in range(2):
        stored = client("MGET", "plain", "timed", "gone", "pair", "other", "queued", "copy")
        assert (stored == expected) is True
        assert (client("LRANGE", "list", 0, -1) == [a, b"small", b]) is True
        assert client("TTL", "timed") > 0
        server.stop()
        server.start()
        client = server.connect()


def test_a_transaction_keeps_large_arguments_among_small_ones(client):
    a, b = HUGE[:MB], HUGE[MB : 2 * MB]
    steps = [
        (["MSET", "a", a, "small", "s", "b", b], "OK"),
        (["SETRANGE", "a", 0, "edit"], MB),
        (["ECHO", a], a),
        (["SET", "c", b], "OK"),
        (["APPEND", "c", a], 2 * MB),
        (["MGET", "a", "small", "b", "c"], [b"edit" + a[4:], b"s", b, b + a]),
    ]
    for end, expected in ("DISCARD", "OK"), ("EXEC", [reply for _, reply in steps]):
        replies = client.pipeline([["MULTI"], *(command for command, _ in steps)])
        assert replies == ["OK"] + ["QUEUED"] * len(steps)
        assert (client(end) == expected) is True
    assert (client("ECHO", b) == b) is True
    wait_until(lambda: figure(client, "mem_clients_normal") < 2 * MB)


def test_queued_large_arguments_count_against_the_limit_on_requests(server, client):
    client("CONFIG", "SET", "client-query-buffer-limit", "2mb")
    sender = server.connect()
    sender("MULTI")
    with pytest.raises((EOFError, ConnectionError)):
        for _ in range(4):
            sender("SET", "k", HUGE[:MB])


def test_a_large_request_behind_a_blocked_one(server, client):
    waiter = server.connect()
    request = encode(["BLPOP", "q", 0]) + encode(["SET", "k", HUGE[:MB]]) + encode(["GET", "k"])
    waiter.send_raw(request[:200_000])
    wait_until(lambda: client.info("clients")["blocked_clients"] == "1")
    client("RPUSH", "q", "x")
    waiter.send_raw(request[200_000:])
    assert ([waiter.read() for _ in range(3)] == [[b"q", b"x"], "OK", HUGE[:MB]]) is True
