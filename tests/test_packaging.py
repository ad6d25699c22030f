"""The packages, made from the build folder that holds the server, and the files in them."""

import gzip
import os
import re
import shlex
import shutil
import subprocess

import pytest

from support.paths import ROOT, program, require
from support.server import run_keybell
from support.transcript import first_transcript, replay
from support.waiting import wait_until

pytestmark = pytest.mark.needs_release_build

BUILD = program("keybell").parent
SAMPLE = ROOT / "packaging" / "keybell.conf"
SYSTEMD = ROOT / "build" / "systemd"
UNIT = "lib/systemd/system/keybell.service"


def output_of(*words, **options):
    result = subprocess.run(list(map(str, words)), capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout + result.stderr


def files_under(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


def settings_of(server):
    reply = server.connect()("CONFIG", "GET", "*")
    return dict(zip(reply[::2], reply[1::2])) | {b"port": None, b"dir": None}


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("packages")
    output_of("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", folder)
    return folder


@pytest.fixture(scope="module")
def deb(packages):
    (path,) = packages.glob("keybell_*.deb")
    return path


@pytest.fixture(scope="module")
def unpacked(deb, tmp_path_factory):
    root = tmp_path_factory.mktemp("root")
    output_of("dpkg-deb", "-x", deb, root)
    return root


def test_the_package_runs_the_example_of_the_readme(unpacked, start_server, tmp_path, monkeypatch):
    binary = unpacked / "usr/bin/keybell-server"
    monkeypatch.setenv("KEYBELL_SERVER", str(binary))
    server = start_server("--dir", tmp_path, config=unpacked / "etc/keybell/keybell.conf")
    assert server.connect().info("server")["executable"] == str(binary)
    replay(first_transcript((ROOT / "README.md").read_text()), server.port)


def test_an_example_that_is_wrong_fails(server):
    def example(text):
        replay(first_transcript(f"```\n{text}\n```\n"), server.port)

    added = '> XADD s * f "a b"\n"1798866000000-0"\n'
    example(added + '> XRANGE s - +\n... f "a b"\n> XDEL s 1798866000000-0  # gone\n(integer) 1')
    for wrong in [added + "> XRANGE s - +\nf a", "> XLEN s\n(integer) 7", "> XLEN"]:
        with pytest.raises(AssertionError):
            example(wrong)


def test_the_package_names_its_libraries_and_guards_the_config_file(deb, unpacked):
    depends = output_of("dpkg-deb", "--field", deb, "Depends")
    for library in ["libc6", "libjemalloc2", "libluajit", "libssl3", "libsystemd0", "libuv1"]:
        assert library in depends
    assert output_of("dpkg-deb", "--info", deb, "conffiles") == "/etc/keybell/keybell.conf\n"
    assert sorted(os.listdir(unpacked)) == ["etc", "usr"]


def test_the_tarball_and_cmake_install_give_the_files_of_the_package(packages, unpacked, tmp_path):
    (tarball,) = packages.glob("keybell-*.tar.gz")
    output_of("tar", "-xf", tarball, "--strip-components=1", "--one-top-level=tar", cwd=tmp_path)
    output_of("cmake", "--install", BUILD, "--prefix", tmp_path / "cmake")
    expected = files_under(unpacked / "usr") - {"share/doc/keybell/copyright"}
    for prefix in [tmp_path / "tar", tmp_path / "cmake"]:
        assert files_under(prefix) == expected
        assert output_of(prefix / "bin/keybell-server", "-v") == run_keybell("-v").stdout


def test_the_server_builds_without_the_test_libraries(tmp_path):
    hidden = [f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON" for name in ["GTest", "rapidcheck"]]
    output_of("cmake", "-GNinja", "-S", ROOT, "-B", tmp_path, "-DBUILD_TESTING=OFF", *hidden)
    commands = output_of("ninja", "-C", tmp_path, "-t", "commands", "all")
    assert "-o keybell-server" in commands and "gtest" not in commands


def test_the_manual_page_has_every_option(unpacked):
    page = gzip.decompress((unpacked / "usr/share/man/man1/keybell-server.1.gz").read_bytes())
    usage = run_keybell("--help").stdout.partition("\n\n")[0]
    options = set(re.findall(r"--(\w+)", usage))
    assert "check" in options
    assert [name for name in options - {"name"} if f"\\-\\-{name}".encode() not in page] == []


def test_the_sample_names_only_settings_that_work():
    working = run_keybell("--help").stdout.partition("\nRefused with")[0]
    named = set(re.findall(r"^(?:#|#   )?([a-z][\w-]*) ", SAMPLE.read_text(), re.MULTILINE))
    assert {"dir", "port", "unixsocket"} <= named
    assert named - set(re.findall(r"^  ([a-z][\w-]*)", working, re.MULTILINE)) == set()


def test_the_sample_shows_the_true_defaults(server, start_server, tmp_path):
    text = re.sub(r"^#(?=[a-z])", "", SAMPLE.read_text(), flags=re.MULTILINE)
    (tmp_path / "all.conf").write_text(text)
    uncommented = start_server("--dir", tmp_path, config=tmp_path / "all.conf")
    assert settings_of(uncommented) == settings_of(server)
    assert re.search(r"^port \d+$", text, re.MULTILINE)[0] in run_keybell("--help").stdout


def test_config_rewrite_keeps_the_comments_of_the_sample(start_server, tmp_path):
    config = shutil.copy(SAMPLE, tmp_path)
    server = start_server("--dir", tmp_path, "--supervised", "systemd", config=config)
    server.connect().pipeline([["CONFIG", "SET", "maxmemory", "1gb"], ["CONFIG", "REWRITE"]])
    server.stop()
    server.start()
    assert settings_of(server)[b"maxmemory"] == b"%d" % 2**30
    comments = re.findall(r"^#.*", SAMPLE.read_text(), re.MULTILINE)
    assert set(comments) <= set((tmp_path / "keybell.conf").read_text().splitlines())


@pytest.fixture
def systemd_analyze():
    """A function that runs the unpacked program, with the libraries and units beside it."""
    binary = SYSTEMD / "usr/bin/systemd-analyze"
    require(binary.exists(), "./dev test --all unpacks systemd-analyze")
    (library,) = SYSTEMD.rglob("libsystemd-shared-*.so")
    (target,) = SYSTEMD.rglob("system/sysinit.target")
    paths = {"LD_LIBRARY_PATH": library.parent, "SYSTEMD_UNIT_PATH": target.parent}
    return lambda *words: output_of(binary, *words, env=os.environ | paths)


def test_the_unit_is_valid_and_hardened(systemd_analyze, unpacked, tmp_path):
    unit = tmp_path / "keybell.service"
    text = (unpacked / "usr" / UNIT).read_text()
    unit.write_text(text.replace("ExecStart=", f"ExecStart={unpacked}/usr/bin/"))
    assert "keybell" not in systemd_analyze("verify", "--man=no", unit)
    systemd_analyze("security", "--offline=yes", "--threshold=20", unit)


@pytest.mark.parametrize("password, answer", [("", "DENIED"), ("secret", "PONG")])
def test_a_container_serves_other_hosts_only_with_a_password(password, answer, tmp_path):
    # In a network of its own, the loopback device gets an address that passes for another host's.
    isolated = ["unshare", "--user", "--map-root-user", "--net"]
    if subprocess.run([*isolated, "true"], capture_output=True).returncode != 0:
        pytest.skip("unshare may not make a network namespace here")
    server = [program("keybell"), ROOT / "packaging/container.conf", "--dir", tmp_path]
    server += ["--requirepass", password, "--logfile", "log"]
    script = "ip link set lo up && ip address add 192.0.2.1/32 dev lo && exec "
    with subprocess.Popen([*isolated, "sh", "-c", script + shlex.join(map(str, server))]) as box:
        try:
            log = tmp_path / "log"
            wait_until(lambda: log.exists() and "Ready" in log.read_text())
            inside = ["nsenter", f"--target={box.pid}", "--user", "--net", "--preserve-credentials"]
            login = ["--no-auth-warning", "-a", password] if password else []
            reply = output_of(*inside, "redis-cli", "-h", "192.0.2.1", *login, "PING")
            assert reply.startswith(answer)
        finally:
            box.terminate()
