"""A real etcd on loopback, in a folder of its own."""

import base64
import http.client
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from support.paths import ROOT, require
from support.resp import to_bytes
from support.server import free_port
from support.waiting import PATIENCE, wait_until

PROGRAM = ROOT / os.environ.get("KEYBELL_ETCD", "build/etcd/usr/bin/etcd")


def require_etcd():
    require(PROGRAM.exists(), "./dev test unpacks etcd, and KEYBELL_ETCD names another")


def encoded(text):
    return base64.b64encode(to_bytes(text)).decode()


def prefix_range(prefix):
    return {"key": encoded(prefix), "range_end": encoded(prefix[:-1] + chr(ord(prefix[-1]) + 1))}


class EtcdError(Exception):
    pass


class Etcd:
    """One member, not yet started. It keeps its ports and data through restarts.

    With an Authority as `tls`, it serves https.
    """

    def __init__(self, *flags, tls=None):
        self._scratch = tempfile.TemporaryDirectory(prefix="etcd-")
        self.data = Path(self._scratch.name) / "data"
        self._log_path = Path(self._scratch.name) / "output.log"
        self.port = free_port()
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"
        self.peer_url = f"http://127.0.0.1:{free_port()}"
        self.members = [self]
        self.process = None
        self.token = None
        self._tls = tls
        self._flags = list(flags)
        if tls:
            self._flags += ["--cert-file", tls.server.certificate, "--key-file", tls.server.key]

    def spawn(self):
        members = ",".join(f"m{member.port}={member.peer_url}" for member in self.members)
        words = [PROGRAM, "--name", f"m{self.port}", "--data-dir", self.data]
        words += ["--listen-client-urls", self.url, "--advertise-client-urls", self.url]
        words += ["--listen-peer-urls", self.peer_url]
        words += ["--initial-advertise-peer-urls", self.peer_url, "--initial-cluster", members]
        if len(self.members) == 1:
            words += ["--heartbeat-interval", 20, "--election-timeout", 100]
        with self._log_path.open("ab") as log:
            self.process = subprocess.Popen(
                [str(word) for word in words + self._flags],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def await_ready(self):
        def ready():
            if self.process.poll() is not None:
                raise EtcdError(f"etcd did not start:\n{self.log()}")
            try:
                return self.call("kv/range", key=encoded("probe"))
            except (OSError, http.client.HTTPException):
                return False
            except EtcdError as error:
                return "user name" in str(error) or "token" in str(error)

        wait_until(ready, "etcd to start")

    def start(self):
        self.spawn()
        self.await_ready()

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def wipe(self):
        """Starts it again with no data."""
        self.kill()
        shutil.rmtree(self.data)
        self.start()

    def log(self):
        return self._log_path.read_text(errors="replace")

    def call(self, path, **fields):
        """Posts to /v3/`path`, and returns the answer."""
        if self._tls:
            connection = http.client.HTTPSConnection(
                "127.0.0.1", self.port, timeout=PATIENCE, context=self._tls.context()
            )
        else:
            connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        try:
            headers = {"Authorization": self.token} if self.token else {}
            connection.request("POST", f"/v3/{path}", json.dumps(fields), headers)
            response = connection.getresponse()
            body = response.read().decode()
        finally:
            connection.close()
        if response.status != 200:
            raise EtcdError(body)
        return json.loads(body)

    def put(self, key, value):
        """Returns the revision that it made."""
        answer = self.call("kv/put", key=encoded(key), value=encoded(value))
        return int(answer["header"]["revision"])

    def delete(self, key):
        self.call("kv/deleterange", key=encoded(key))

    def read(self, prefix):
        """The values under a prefix, as text, by the rest of their keys."""
        pairs = self.call("kv/range", **prefix_range(prefix)).get("kvs", [])

        def text(pair, field):
            return base64.b64decode(pair.get(field, "")).decode(errors="replace")

        return {text(pair, "key")[len(prefix) :]: text(pair, "value") for pair in pairs}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self._scratch:
            self.kill()
