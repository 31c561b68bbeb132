"""Real PostgreSQL, PgBouncer and Redis servers on loopback, in temporary folders."""

import os
import shutil
import signal
import subprocess
import tempfile
import uuid
from contextlib import contextmanager
from pathlib import Path

import psycopg

from tests.support.programs import eventually, free_port, frozen, listening, require


class PostgreSQL:
    def __init__(self, password=None, durable=False):
        debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
        self.programs = Path(require("initdb", *debian)).resolve().parent
        self.port = free_port()
        self.folder = Path(tempfile.mkdtemp(prefix="wherenext-postgresql-"))
        self._password, self._durable = password, durable
        # PostgreSQL refuses to run as root.
        self.run_as = {"cwd": self.folder, "user": "nobody" if os.geteuid() == 0 else None}
        if os.geteuid() == 0:
            shutil.chown(self.folder, "nobody")
        (self.folder / "password").write_text(password or "unused")
        options = ["-U", "wherenext", "-E", "UTF8", "--no-locale", "--no-sync", "--pwfile=password"]
        options += ["-A", "scram-sha-256" if password else "trust"]
        initdb = [self.programs / "initdb", "data", *options]
        subprocess.run(initdb, check=True, stdout=subprocess.DEVNULL, **self.run_as)
        self.start()

    def start(self):
        options = ["-h", "127.0.0.1", "-p", str(self.port), "-k", "", "-N", "200"]
        options += [] if self._durable else ["-F"]
        with (self.folder / "log").open("a") as log:
            command = [self.programs / "postgres", "-D", "data", *options]
            self._process = subprocess.Popen(command, stderr=log, **self.run_as)
        ready = [self.programs / "pg_isready", "-q", "-h", "127.0.0.1", "-p", str(self.port)]
        eventually(lambda: subprocess.run(ready).returncode == 0)

    def stop(self):
        """Abruptly, as in a crash."""
        self._process.send_signal(signal.SIGQUIT)
        self._process.wait()

    def frozen(self):
        return frozen(self._process.pid)

    def url(self, name):
        return f"postgresql://wherenext@127.0.0.1:{self.port}/{name}"

    def new_database(self, name=None):
        name = name or f"test_{uuid.uuid4().hex}"
        self.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def drop_database(self, url):
        self.execute(f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")

    def close(self):
        self.stop()
        shutil.rmtree(self.folder)

    def execute(self, statement, url=None):
        url = url or self.url("postgres")
        with psycopg.connect(url, password=self._password, autocommit=True) as connection:
            connection.execute(statement)


@contextmanager
def pgbouncer(postgresql):
    """Yields its port. It pools by transaction, so clients share its few connections."""
    program, port = require("pgbouncer", "/usr/sbin"), free_port()
    config = postgresql.folder / f"pgbouncer-{port}.ini"
    config.write_text(
        f"[databases]\n* = host=127.0.0.1 port={postgresql.port} user=wherenext\n"
        f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
        "auth_type = any\npool_mode = transaction\ndefault_pool_size = 4\n"
    )
    process = subprocess.Popen([program, "--quiet", config], **postgresql.run_as)
    try:
        eventually(lambda: listening(port))
        yield port
    finally:
        process.kill()
        process.wait()


class Redis:
    def __init__(self):
        self._program = require("redis-server")
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}"
        self.start()

    def start(self):
        options = ["--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        self.process = subprocess.Popen([self._program, *options], stdout=subprocess.DEVNULL)
        eventually(lambda: listening(self.port))

    def stop(self):
        self.process.kill()
        self.process.wait()
