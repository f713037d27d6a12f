import json
import os
import shutil
import socket
import subprocess
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from uuid import uuid4

import psycopg
import pytest

PASSWORD = "pg-hunter2"


@pytest.fixture(scope="session")
def postgres(require):
    """The URL of a throwaway server on loopback, without a database's name."""
    installed = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    initdb = require(installed[-1] if installed else shutil.which("initdb"), "PostgreSQL")
    with tempfile.TemporaryDirectory() as folder, socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
        probe.close()
        Path(folder, "password").write_text(PASSWORD)
        user = "postgres" if os.geteuid() == 0 else None  # the server refuses to run as root
        if user:
            for path in (folder, Path(folder, "password")):
                shutil.chown(path, user)

        def call(program, *arguments):
            command = [Path(initdb).with_name(program), "-D", "data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        call("initdb", "-U", "tester", "-A", "md5", "--pwfile=password", "-E", "UTF8", "--no-sync")
        settings = f"-h 127.0.0.1 -p {port} -k '' -c fsync=off"
        call("pg_ctl", "-o", settings, "-l", "log", "start")
        yield f"postgresql://tester:{PASSWORD}@127.0.0.1:{port}"
        call("pg_ctl", "-m", "immediate", "stop")


@pytest.fixture
def postgres_store(postgres):
    name = f"test_{uuid4().hex}"
    with psycopg.connect(f"{postgres}/postgres", autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return f"{postgres}/{name}"


@pytest.fixture
def sqlite_store(tmp_path):
    return str(tmp_path / "runs.db")


@pytest.fixture(params=["sqlite", "postgres"])
def store(request):
    return request.getfixturevalue(f"{request.param}_store")


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        server = self.server
        server.attempts.append((self.path, self.headers, body))
        if server.answer == "never":
            server.closing.wait()
            return
        if server.answer == 200:
            server.messages.append(body)
        self.send_response(server.answer)
        self.send_header("Location", "/elsewhere")
        self.end_headers()

    def log_message(self, *_):
        pass


class Receiver(ThreadingHTTPServer):
    """A webhook on loopback. `answer` is the status that it gives, or "never"."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.host = f"127.0.0.1:{self.server_port}"
        self.url = f"http://{self.host}/hook"
        self.answer, self.attempts, self.messages = 200, [], []
        self.closing = threading.Event()

    @property
    def events(self):
        return [event for message in self.messages for event in message["events"]]

    @property
    def heard(self):
        return [(event["event"], event["subject"], event["status"]) for event in self.events]


@pytest.fixture
def receiver(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with Receiver() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.closing.set()
        server.shutdown()


@pytest.fixture
def dead_port():
    """A loopback port that is ours, and refuses connections."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]
