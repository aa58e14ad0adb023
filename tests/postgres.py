"""A throw-away PostgreSQL server. `python -m tests.postgres COMMAND...` runs a command beside one.

With TEST_POSTGRES set to its URL, each test's log is in a new database there.
"""

import glob
import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

PASSWORD = "Sw0rdfish-of-the-tests"


def programs():
    debian = sorted(glob.glob("/usr/lib/postgresql/*/bin/initdb"))
    found = debian[-1] if debian else shutil.which("initdb")
    return Path(found).resolve().parent if found else None


class Postgres:
    """`within` is a command that enters a network namespace."""

    def __init__(self, within=(), listen="127.0.0.1"):
        self.folder, self._listen = Path(tempfile.mkdtemp()), listen
        as_root = within or os.geteuid() == 0  # which the server refuses to be
        self._prefix = [
            *within,
            *["unshare", "--map-user=1000", "--map-group=1000"] * bool(as_root),
        ]
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        (self.folder / "password").write_text(PASSWORD)
        self._run(
            "initdb",
            "-N",
            "-U",
            "tests",
            "-E",
            "UTF8",
            "--locale=C",
            "--pwfile=password",
            "--auth=scram-sha-256",
        )
        with (self.folder / "data/pg_hba.conf").open("a") as rules:
            rules.write("host all all samenet scram-sha-256\n")
        self.start()

    def _run(self, program, *arguments):
        command = [*self._prefix, programs() / program, "-D", "data", *arguments]
        subprocess.run(command, cwd=self.folder, check=True, stdout=subprocess.DEVNULL)

    def url(self, host="127.0.0.1"):
        return f"postgresql://tests:{PASSWORD}@{host}:{self.port}/postgres"

    def start(self):
        settings = f"-p {self.port} -h {self._listen} -k '' -c max_connections=300"
        self._run("pg_ctl", "start", "-l", "output.txt", "-o", settings)

    def crash(self):
        self._run("pg_ctl", "stop", "-m", "immediate")

    def close(self):
        if (self.folder / "data/postmaster.pid").exists():
            self.crash()
        shutil.rmtree(self.folder)


@contextmanager
def new_database(url):
    import psycopg

    name = f"test_{secrets.token_hex(6)}"
    with psycopg.connect(url, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}")
        yield f"{url.rpartition('/')[0]}/{name}"
        admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


if __name__ == "__main__":
    if not programs():
        sys.exit("error: PostgreSQL is not installed. On Debian: apt-get install postgresql")
    with closing(Postgres()) as server:
        sys.exit(subprocess.call(sys.argv[1:], env=os.environ | {"TEST_POSTGRES": server.url()}))
