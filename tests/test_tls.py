"""TLS, with real servers and certificates made for the run."""

import concurrent.futures
import contextlib
import random
import shutil
import socket
import ssl
import subprocess

import pytest
import redis
from cryptography.hazmat.primitives.asymmetric import rsa

from support.certificates import Authority, Identity
from support.client import Client
from support.resp import encode
from support.server import free_port, run_keybell
from support.waiting import PATIENCE, wait_until

REFUSED = (ssl.SSLError, EOFError, ConnectionError)


@pytest.fixture
def server(start_server, authority):
    return start_server(tls=authority)


@pytest.fixture
def secure(server, authority):
    return server.connect_tls(authority.context())


@pytest.fixture(scope="module")
def stranger(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("stranger"), "stranger")


def is_served(server, context):
    try:
        return server.connect_tls(context)("PING") == "PONG"
    except REFUSED:
        return False


def shown_name(server, authority):
    subject = server.connect_tls(authority.context()).socket.getpeercert()["subject"]
    return subject[0][0][1]


def up_to_tls_1_2(context):
    context.maximum_version = ssl.TLSVersion.TLSv1_2
    return context


class Records:
    """A TLS client that leaves it to the test when its records are sent."""

    def __init__(self, server, context):
        self.socket = socket.create_connection(server.tls_address, PATIENCE)
        self._received, self._unsent = ssl.MemoryBIO(), ssl.MemoryBIO()
        self.tls = context.wrap_bio(self._received, self._unsent, server_hostname="localhost")
        self._retry(self.tls.do_handshake)
        self.socket.sendall(self.take())

    def take(self):
        return self._unsent.read()

    def seal(self, data):
        self.tls.write(data)
        return self.take()

    def read_record(self):
        return self._retry(lambda: self.tls.read(1 << 16))

    def read(self, size):
        data = b""
        while len(data) < size:
            data += self.read_record()
        return data

    def _retry(self, step):
        while True:
            try:
                return step()
            except ssl.SSLWantReadError:
                if unsent := self.take():
                    self.socket.sendall(unsent)
                if not (data := self.socket.recv(1 << 16)):
                    raise EOFError from None
                self._received.write(data)


@pytest.fixture
def records(server, authority):
    client = Records(server, authority.context())
    with client.socket:
        yield client


def test_both_ports_serve_the_same_data(secure, client):
    assert secure("SET", "k", "v") == "OK"
    assert client("GET", "k") == b"v"
    assert secure.socket.version() == "TLSv1.3"


def test_tls_alone(server, secure):
    assert secure("CONFIG", "SET", "port", 0) == "OK"
    with pytest.raises(ConnectionRefusedError):
        server.connect()
    assert secure.info("server")["tcp_port"] == str(server.tls_port)


def test_redis_py(server, authority):
    certificate, key = authority.client
    files = {"ssl_ca_certs": authority.file, "ssl_certfile": certificate, "ssl_keyfile": key}
    with redis.Redis(*server.tls_address, ssl=True, ssl_check_hostname=True, **files) as library:
        pipeline = library.pipeline()
        for _ in range(3000):
            pipeline.incr("n")
        assert pipeline.execute() == list(range(1, 3001))


def test_redis_cli(server, authority, client):
    certificate, key = authority.client
    cli = ["redis-cli", "-p", str(server.tls_port), "--tls", "--cacert", authority.file]
    cli += ["--cert", certificate, "--key", key, "--pipe"]
    commands = b"".join(encode(["SET", n, n]) for n in range(20000))
    done = subprocess.run(cli, input=commands, capture_output=True, timeout=PATIENCE, check=True)
    assert b"errors: 0, replies: 20000" in done.stdout
    assert client("DBSIZE") == 20000


@pytest.mark.parametrize("held_back", [1, 50_000, 66_000, 132_000, 265_000, 530_000])
def test_a_large_argument_may_pause_within_a_record(records, client, held_back):
    value = random.Random(1).randbytes(1 << 20)
    sealed = records.seal(encode(["SET", "k", value]))
    records.socket.sendall(sealed[:-held_back])
    wait_until(lambda: int(client.info("memory")["mem_clients_normal"]) >= len(value))
    records.socket.sendall(sealed[-held_back:])
    assert records.read(5) == b"+OK\r\n"
    assert (client("GET", "k") == value) is True


def test_values_of_all_sizes_arrive_whole(secure):
    chance = random.Random(1)
    sizes = [edge + step for edge in (8192, 16384, 114688, 1 << 20) for step in (-12, -1, 0, 1)]
    values = [chance.randbytes(size) for size in [0, 1, *sizes, 20 << 20]]
    secure.pipeline(["SET", n, value] for n, value in enumerate(values))
    assert secure.pipeline(["GET", n] for n in range(len(values))) == values


def test_requests_that_tls_holds_run_without_more_from_the_socket(records):
    # One record, which is larger than a new connection's buffer.
    count = 16384 // len(b"PING\r\n")
    records.socket.sendall(records.seal(b"PING\r\n" * count))
    assert records.read(7 * count) == b"+PONG\r\n" * count


def test_held_requests_run_once_a_blocked_client_is_served(records, client):
    records.socket.sendall(records.seal(b"BLPOP q 0\r\n" + b"PING\r\n" * 2500))
    wait_until(lambda: client.info("clients")["blocked_clients"] == "1")
    client("RPUSH", "q", "x")
    expected = encode(["q", "x"]) + b"+PONG\r\n" * 2500
    assert records.read(len(expected)) == expected


def test_a_record_may_come_byte_by_byte(records, client):
    for byte in records.seal(b"PING\r\n"):
        records.socket.sendall(bytes([byte]))
        client("PING")
    assert records.read_record() == b"+PONG\r\n"


def test_a_turns_small_replies_are_one_record(records):
    records.socket.sendall(records.seal(b"PING\r\n" * 50))
    assert records.read_record() == b"+PONG\r\n" * 50


@pytest.mark.parametrize("goodbye", [True, False])
def test_what_came_before_the_end_of_input_is_answered(records, goodbye):
    records.tls.write(b"PING\r\n" * 2000)
    if goodbye:
        with contextlib.suppress(ssl.SSLWantReadError):
            records.tls.unwrap()
    records.socket.sendall(records.take())
    records.socket.shutdown(socket.SHUT_WR)
    assert records.read(14000) == b"+PONG\r\n" * 2000


def test_quit_ends_with_a_goodbye(records):
    records.socket.sendall(records.seal(b"QUIT\r\n"))
    assert [records.read_record(), records.read_record()] == [b"+OK\r\n", b""]


def test_a_damaged_record_closes_the_connection_and_does_not_run(records, client):
    record = records.seal(b"SET k v\r\n")
    records.socket.sendall(record[:-1] + bytes([record[-1] ^ 1]))
    with pytest.raises(ssl.SSLError, match="BAD_RECORD_MAC"):
        records.read_record()
    wait_until(lambda: client.info("clients")["connected_clients"] == "1")
    assert client("DBSIZE") == 0


def test_a_slow_reader_is_paused_and_then_gets_everything(secure, client):
    value = random.Random(2).randbytes(300_000)
    client("SET", "k", value)
    secure.send_raw(encode(["GET", "k"]) * 200 + encode(["QUIT"]))
    wait_until(lambda: client.info("clients")["clients_paused_for_output"] == "1")
    assert all(secure.read() == value for _ in range(200))
    assert secure.read() == "OK"


def test_a_subscriber_that_does_not_read_meets_its_limit(secure, client):
    client("CONFIG", "SET", "client-output-buffer-limit", "pubsub 1mb 0 0")
    secure("SUBSCRIBE", "c")
    wait_until(lambda: client.pipeline([["PUBLISH", "c", "x" * 50_000]] * 10)[-1] == 0)
    assert client.info("stats")["client_output_buffer_limit_disconnections"] == "1"


def test_replies_that_wait_for_a_sync(secure):
    secure("CONFIG", "SET", "appendfsync", "always")
    assert secure.pipeline([["INCR", "n"]] * 5000) == list(range(1, 5001))


def test_maxclients_is_refused_inside_tls(server, secure, authority):
    secure("CONFIG", "SET", "maxclients", 1)
    assert server.connect_tls(authority.context()).read() == "ERR max number of clients reached"


def test_connections_do_not_count_as_data(server, authority, client):
    context = authority.context()
    server.connect_tls(context)("PING")
    client("CONFIG", "SET", "maxmemory", int(client.info("memory")["used_memory"]) + 500_000)
    for _ in range(100):
        assert server.connect_tls(context)("SET", "k", "v") == "OK"


def test_many_clients_connect_at_once(server, authority):
    context = authority.context()
    with concurrent.futures.ThreadPoolExecutor(16) as pool:
        assert all(pool.map(lambda _: is_served(server, context), range(100)))


def test_plain_text_on_the_tls_port_is_refused_and_not_logged(server, secure):
    with Client(server.tls_address) as plain:
        plain.send("AUTH", "hunter2")
        while plain.socket.recv(100):
            pass
    server.await_log("TLS handshake")
    assert "hunter2" not in server.log()
    assert secure("PING") == "PONG"


@pytest.mark.limit("TLS handshakes")
def test_stalled_handshakes_give_way_and_time_out(server, authority):
    with contextlib.ExitStack() as stack:
        stalled = [stack.enter_context(Client(server.tls_address)) for _ in range(256)]
        for peer in stalled:
            peer.send_raw(b"\x16\x03\x01")
        assert is_served(server, authority.context())
        assert stalled[0].socket.recv(1) == b""
        server.await_log("others were waiting")
        assert stalled[-1].socket.recv(1) == b""


@pytest.mark.parametrize(
    ("mode", "serves_anonymous", "serves_untrusted"),
    [("yes", False, False), ("optional", True, False), ("no", True, True)],
)
def test_client_certificates(
    server, client, authority, stranger, mode, serves_anonymous, serves_untrusted
):
    if mode != "yes":
        client("CONFIG", "SET", "tls-auth-clients", mode)
    for version in (lambda context: context), up_to_tls_1_2:
        assert is_served(server, version(authority.context()))
        assert is_served(server, version(authority.context(anonymous=True))) == serves_anonymous
        for untrusted in stranger.client, authority.issue("late", days=-1):
            assert is_served(server, version(authority.context(untrusted))) == serves_untrusted


def test_a_certificate_names_the_user(server, client, authority):
    def whoami(*names):
        link = server.connect_tls(authority.context(authority.issue(*names)))
        return link.call("ACL", "WHOAMI")

    client("ACL", "SETUSER", "ann", "on", ">unused", "+@all")
    client("ACL", "SETUSER", "bob", "off", "+@all")
    assert whoami("ann") == b"default"
    client("CONFIG", "SET", "tls-auth-clients-user", "CN", "requirepass", "secret")
    assert whoami("ann") == b"ann"
    for names in ["bob"], ["eve"], ["ann\0.example"], ["ann", "eve"]:
        assert whoami(*names).startswith("NOAUTH")
    assert client.info("stats")["acl_access_denied_tls_cert"] == "3"
    client("CONFIG", "SET", "tls-auth-clients", "no")
    assert whoami("ann").startswith("NOAUTH")


def test_a_folder_of_authorities(server, client, authority, stranger, tmp_path):
    shutil.copy(stranger.file, tmp_path)
    subprocess.run(["openssl", "rehash", tmp_path], check=True)
    client("CONFIG", "SET", "tls-ca-cert-file", "", "tls-ca-cert-dir", tmp_path)
    assert is_served(server, authority.context(stranger.client))
    assert not is_served(server, authority.context())

    client("CONFIG", "SET", "tls-auto-reload-interval", 1)
    (tmp_path / stranger.file.name).write_bytes(authority.file.read_bytes())
    wait_until(lambda: not is_served(server, authority.context(stranger.client)))


def test_protocols_and_ciphers(server, client, authority):
    def cipher(context):
        return server.connect_tls(context).socket.cipher()[0]

    old, new = up_to_tls_1_2(authority.context()), authority.context()
    client("CONFIG", "SET", "tls-ciphersuites", "TLS_CHACHA20_POLY1305_SHA256")
    assert cipher(new) == "TLS_CHACHA20_POLY1305_SHA256"

    names = ["ECDHE-ECDSA-AES128-GCM-SHA256", "ECDHE-ECDSA-AES256-GCM-SHA384"]
    old.set_ciphers(":".join(names))
    client("CONFIG", "SET", "tls-ciphers", ":".join(reversed(names)))
    assert cipher(old) == names[0]
    client("CONFIG", "SET", "tls-prefer-server-ciphers", "yes")
    assert cipher(old) == names[1]

    client("CONFIG", "SET", "tls-protocols", "TLSv1.3")
    assert not is_served(server, old)
    client("CONFIG", "SET", "tls-protocols", "tlsv1.2")
    assert server.connect_tls(new).socket.version() == "TLSv1.2"


def test_diffie_hellman_parameters(start_server, authority, tmp_path):
    if subprocess.run(["openssl", "ciphers", "DHE"], capture_output=True).returncode != 0:
        pytest.skip("this system's OpenSSL policy allows no DHE cipher")
    group = tmp_path / "dh.pem"
    generate = "openssl genpkey -genparam -algorithm DH -pkeyopt group:ffdhe3072 -out"
    subprocess.run([*generate.split(), group], check=True)
    identity = authority.issue("rsa", key=rsa.generate_private_key(65537, 2048))
    flags = [*authority.flags(identity), "--tls-auth-clients", "no", "--tls-ciphers", "DHE"]
    server = start_server(*flags, "--tls-dh-params-file", group, tls=authority)
    probe = f"openssl s_client -tls1_2 -cipher DHE -connect 127.0.0.1:{server.tls_port}"
    shown = subprocess.run(probe.split(), input=b"", capture_output=True, timeout=PATIENCE)
    assert b"DH, 3072 bits" in shown.stdout


@pytest.mark.parametrize("version", [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3])
def test_sessions_resume_until_the_settings_change(server, client, authority, version):
    context = authority.context()
    context.maximum_version = version

    def visit(session=None):
        plain = socket.create_connection(server.tls_address, PATIENCE)
        with context.wrap_socket(plain, server_hostname="localhost", session=session) as link:
            link.sendall(b"PING\r\n")
            assert link.recv(7) == b"+PONG\r\n"
            return link.session, link.session_reused

    session, _ = visit()
    assert visit(session)[1]
    client("CONFIG", "SET", "tls-ca-cert-file", authority.file)
    assert not visit(session)[1]
    client("CONFIG", "SET", "tls-session-caching", "no")
    assert not visit(visit()[0])[1]


def test_certificates_change_all_or_nothing(server, secure, authority):
    certificate, key = authority.issue("renewed")
    assert secure.call("CONFIG", "SET", "tls-cert-file", certificate) == (
        "ERR CONFIG SET failed (possibly related to argument 'tls-cert-file') - "
        "Unable to update TLS configuration. Check server logs."
    )
    server.await_log("is not the key of")
    assert secure("CONFIG", "GET", "tls-cert-file")[1] == bytes(authority.server.certificate)
    assert shown_name(server, authority) == "server"

    secure("CONFIG", "SET", "tls-cert-file", certificate, "tls-key-file", key)
    assert shown_name(server, authority) == "renewed"
    assert secure("PING") == "PONG"


def test_files_that_are_replaced(start_server, authority):
    files = authority.issue("first")
    server = start_server(*authority.flags(files), tls=authority)
    client = server.connect()

    def replace(name):
        for new, old in zip(authority.issue(name), files):
            new.replace(old)

    replace("second")
    assert shown_name(server, authority) == "first"
    client("CONFIG", "SET", "tls-cert-file", files.certificate)
    assert shown_name(server, authority) == "second"

    files.key.write_text("half a key")
    change = ["port", 0, "tls-cert-file", files.certificate]
    assert "Unable to update TLS" in client.call("CONFIG", "SET", *change)
    assert server.connect()("PING") == "PONG"
    client("CONFIG", "SET", "tls-auto-reload-interval", 1)
    server.await_log("Keeping the TLS certificates")
    assert shown_name(server, authority) == "second"
    replace("third")
    wait_until(lambda: shown_name(server, authority) == "third")


def test_tls_is_switched_on_and_off_while_running(start_server, authority):
    server = start_server()
    client = server.connect()
    server.tls_port = free_port()
    assert "Unable to update TLS" in client.call("CONFIG", "SET", "tls-port", server.tls_port)
    files = [str(word).removeprefix("--") for word in authority.flags()]
    client("CONFIG", "SET", "tls-port", server.tls_port, *files)
    secure = server.connect_tls(authority.context())

    assert "already in use" in client.call("CONFIG", "SET", "tls-port", server.port)
    assert is_served(server, authority.context())
    assert secure("CONFIG", "SET", "tls-port", 0) == "OK"
    assert not is_served(server, authority.context())
    assert secure("PING") == server.connect()("PING") == "PONG"


def test_an_encrypted_key(start_server, authority):
    locked = authority.flags(authority.issue("locked", password="open sesame"))
    server = start_server(*locked, "--tls-key-file-pass", "open sesame", tls=authority)
    assert shown_name(server, authority) == "locked"
    refusal = server.connect().call("CONFIG", "SET", "tls-key-file-pass", "open barley")
    server.await_log("tls-key-file-pass is wrong")
    assert "open" not in server.log() + refusal


def test_files_as_people_save_them(start_server, authority, tmp_path):
    both = tmp_path / "both.pem"
    parts = [path.read_bytes() for path in reversed(authority.issue("joined"))]
    both.write_bytes(b"\xef\xbb\xbf" + b"a remark\n".join(parts).replace(b"\n", b"\r\n"))
    server = start_server(*authority.flags(Identity(both, both)), tls=authority)
    assert shown_name(server, authority) == "joined"


def test_start_up_errors_name_the_file_and_the_cause(authority, tmp_path):
    certificate, key = authority.server
    locked = authority.issue("locked", password="secret")
    for flags, cause in [
        (["--tls-cert-file", ""], "TLS needs tls-cert-file"),
        (["--tls-key-file", ""], "TLS needs tls-key-file"),
        (["--tls-cert-file", "gone"], 'tls-cert-file "gone": No such file'),
        (["--tls-cert-file", key], f'tls-cert-file "{key}": cannot use it as a PEM certificate'),
        (["--tls-key-file", certificate], "cannot use it as a PEM private key"),
        (["--tls-key-file", tmp_path], "it is not a file"),
        (["--tls-key-file", authority.client.key], f'it is not the key of "{certificate}"'),
        (authority.flags(locked), "encrypted, and tls-key-file-pass is not set"),
        (["--tls-client-cert-file", certificate], "TLS needs tls-client-key-file"),
        (["--tls-ca-cert-file", ""], "needs tls-ca-cert-file or tls-ca-cert-dir"),
        (["--tls-ca-cert-file", key], f'tls-ca-cert-file "{key}": cannot use it'),
        (["--tls-ca-cert-dir", key], "it is not a folder"),
        (["--tls-dh-params-file", key], "Diffie-Hellman"),
        (["--tls-protocols", "SSLv3"], "is none of TLSv1"),
        (["--tls-ciphers", "rot13"], 'tls-ciphers "rot13"'),
        (["--tls-ciphersuites", "rot13"], 'tls-ciphersuites "rot13"'),
    ]:
        ports = ["--port", 0, "--tls-port", free_port()]
        done = run_keybell(*ports, *authority.flags(), *flags, cwd=tmp_path)
        assert done.returncode == 1
        assert cause in done.stderr
