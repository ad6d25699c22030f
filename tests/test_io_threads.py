"""What is particular to `io-threads`. With pytest's --io-threads, all other tests cover it too."""

import random
import resource
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from support.resp import encode
from support.server import ServerError
from support.waiting import PATIENCE, wait_until

MB = 1 << 20
THREADS = ("--io-threads", 4)


@pytest.fixture
def server(start_server, authority):
    return start_server(*THREADS, "--busy-reply-threshold", 5, tls=authority)


@pytest.fixture(params=["plain", "tls"])
def connect(request, server, authority):
    if request.param == "plain":
        return server.connect
    return lambda: server.connect_tls(authority.context())


def io_threads(server):
    """The folder in /proc of each, by its name."""
    tasks = Path(f"/proc/{server.process.pid}/task").iterdir()
    named = {(task / "comm").read_text().strip(): task for task in tasks}
    return {name: task for name, task in named.items() if name.startswith("keybell-io-")}


def described(client, other_id):
    line = client("CLIENT", "LIST", "ID", other_id).decode()
    return dict(field.split("=", 1) for field in line.split())


def test_an_element_does_not_go_to_a_blocked_client_that_has_left_another_thread(server):
    pusher = server.connect()
    for number in range(30):
        waiter = server.connect()
        waiter.send("BLPOP", number, 0)
        wait_until(lambda: pusher.info("clients")["blocked_clients"] == "1")
        waiter.close()
        pusher("RPUSH", number, "element")
        assert pusher("LLEN", number) == 1
        wait_until(lambda: pusher.info("clients")["blocked_clients"] == "0")


def test_one_thread_means_no_others(start_server):
    server = start_server("--io-threads", 1)
    fields = server.connect().info()
    assert (fields["io_threads_active"], fields["io_threaded_reads_processed"]) == ("0", "0")
    assert fields["io_thread_0"].startswith("clients=") and "io_thread_1" not in fields
    assert io_threads(server) == {}


def test_clients_are_spread_over_named_threads_that_count_their_work(server):
    assert sorted(io_threads(server)) == ["keybell-io-1", "keybell-io-2", "keybell-io-3"]
    clients = [server.connect() for _ in range(6)]
    places = [described(each, each("CLIENT", "ID"))["io-thread"] for each in clients]
    assert sorted(places) == ["1", "1", "2", "2", "3", "3"]
    client = clients[0]
    client("CONFIG", "RESETSTAT")
    fields = client.info()
    assert (fields["io_threads_active"], fields["io_threaded_reads_processed"]) == ("1", "1")
    assert int(fields["io_threaded_writes_processed"]) >= 1
    assert fields[f"io_thread_{places[0]}"].startswith("clients=2,reads=1,writes=")
    assert fields["io_thread_0"] == "clients=0,reads=0,writes=0"


def test_the_command_thread_counts_the_clients_that_it_serves_itself(start_server):
    server = start_server("--io-threads", 1)
    client = server.connect()
    with server.connect() as other:
        other("PING")
    wait_until(lambda: client.info("clients")["connected_clients"] == "1")
    client("CONFIG", "RESETSTAT")
    assert client.info("threads") == {"io_thread_0": "clients=1,reads=1,writes=1"}


def test_idle_threads_sleep_also_beside_a_client_that_does_not_read(server, client):
    client("SET", "large", b"x" * MB)
    server.connect().send_raw(encode(["GET", "large"]) * 100)
    wait_until(lambda: client.info("clients")["clients_paused_for_output"] == "1")

    def time_on_cpu():
        return [(task / "schedstat").read_text() for task in io_threads(server).values()]

    def none_runs_for_a_while():
        before = time_on_cpu()
        time.sleep(0.2)
        return time_on_cpu() == before

    wait_until(none_runs_for_a_while)


def test_requests_of_any_size_that_are_cut_anywhere_are_answered_in_order(connect):
    def converse(seed):
        draw = random.Random(seed)
        client = connect()
        sizes = [0, 1, 20, 20, 20, 1000, 5000, 70_000, 300_000]
        for _ in range(5):
            values = [draw.randbytes(draw.choice(sizes)) for _ in range(12)]
            stream = b""
            for value in values:
                stream += encode(["SET", seed, value]) + draw.choice([b"", b"\r\n", b"*0\r\n"])
                stream += draw.choice([b"GET %d\r\n" % seed, encode(["GET", seed])])
            while stream:
                size = draw.choice([1, 7, 100, 5000, 100_000])
                client.send_raw(stream[:size])
                stream = stream[size:]
            for value in values:
                assert (client.read(), client.read() == value) == ("OK", True)

    with ThreadPoolExecutor() as pool:
        list(pool.map(converse, range(6)))


def test_subscribers_on_all_threads_see_one_order(server, connect):
    subscribers = [connect() for _ in range(3)]
    for subscriber in subscribers:
        subscriber("SUBSCRIBE", "news")

    def publish(name):
        server.connect().pipeline(["PUBLISH", "news", f"{name} {n:03}"] for n in range(200))

    with ThreadPoolExecutor() as pool:
        list(pool.map(publish, "abc"))
    first, *others = [[each.read()[2] for _ in range(600)] for each in subscribers]
    assert others == [first, first]
    assert sorted(first, key=lambda message: message[0]) == sorted(first)


def test_a_value_that_threads_are_sending_can_be_edited_and_its_readers_killed(server, client):
    value = random.Random(1).randbytes(16 * MB)
    client("SET", "large", value)
    readers = [server.connect() for _ in range(4)]
    ids = [reader("CLIENT", "ID") for reader in readers]
    for reader in readers:
        reader.send("GET", "large")
    # What waits in a thread still counts as the client's.
    wait_until(lambda: all(int(described(client, each)["omem"]) > MB for each in ids))
    client("SETRANGE", "large", 16 * MB - 6, "edited")
    client("DEL", "large")
    assert [client("CLIENT", "KILL", "ID", each) for each in ids[:2]] == [1, 1]
    assert [reader.read() == value for reader in readers[2:]] == [True, True]
    with pytest.raises((EOFError, ConnectionError)):
        readers[0].read()


def test_output_can_overflow_while_a_thread_is_sending_its_start(start_server):
    server = start_server(*THREADS, "--client-output-buffer-limit", "pubsub 24mb 0 0")
    client, subscriber = server.connect(), server.connect()
    subscriber("SUBSCRIBE", "news")
    client("PUBLISH", "news", b"x" * 16 * MB)
    client("EVAL", "for i = 1, 30 do redis.call('PUBLISH', 'news', ARGV[1]) end", 0, b"x" * MB)
    stream = b""
    while part := subscriber.socket.recv(MB):
        stream += part
    assert set(stream.partition(b"$%d\r\n" % (16 * MB))[2][: 16 * MB]) == set(b"x")
    assert client.info("stats")["client_output_buffer_limit_disconnections"] == "1"


def test_a_client_can_be_killed_while_a_thread_reads_into_its_argument(server, client):
    writer = server.connect()
    writer_id = writer("CLIENT", "ID")
    start = encode(["SET", "k", b"x" * MB])[: MB // 2]
    writer.send_raw(start)
    wait_until(lambda: described(client, writer_id)["qbuf"] == str(len(start)))
    assert client("CLIENT", "KILL", "ID", writer_id) == 1
    with pytest.raises((EOFError, ConnectionError)):
        writer.read()
    assert client("EXISTS", "k") == 0


def test_input_that_comes_while_its_clients_script_is_busy_waits(server, client):
    runner = server.connect()
    runner_id = runner("CLIENT", "ID")
    # A blocked client is read from, so a read is under way when the script starts.
    script = "repeat until redis.call('info', 'clients'):find('watching_clients:1') return ARGV[1]"
    runner.send_raw(encode(["BLPOP", "go", 0]) + encode(["EVAL", script, 0, "its argument"]))
    wait_until(lambda: described(client, runner_id)["flags"] == "b")
    client.send("RPUSH", "go", "now")
    server.await_log("has run for")
    runner.send("ECHO", b"y" * 50_000)
    runner.socket.shutdown(socket.SHUT_WR)
    watcher = server.connect()
    assert watcher.call("PING").startswith("BUSY")
    watcher.send("WATCH", "k")
    assert [runner.read() for _ in range(3)] == [[b"go", b"now"], b"its argument", b"y" * 50_000]


def test_the_last_messages_leave_before_a_shutdown(server, client):
    subscriber = server.connect()
    subscriber("SUBSCRIBE", "news")
    publish = b"".join(encode(["PUBLISH", "news", n]) for n in range(1000))
    client.send_raw(publish + encode(["SHUTDOWN", "NOSAVE"]))
    assert [client.read() for _ in range(1000)] == [1] * 1000
    assert [int(subscriber.read()[2]) for _ in range(1000)] == list(range(1000))
    assert server.process.wait(PATIENCE) == 0


def test_too_few_descriptors_for_the_threads_are_a_clear_error(start_server):
    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (100, 100))

    with pytest.raises(ServerError, match="io-threads 64 needs 384 file descriptors"):
        start_server("--io-threads", 64, preexec_fn=limit)
