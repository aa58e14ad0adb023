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
    """The folder of the server's programs, or None if they are not installed."""
    debian = sorted(glob.glob("/usr/lib/postgresql/*/bin/initdb"))
    initdb = debian[-1] if debian else shutil.which("initdb")
    return Path(initdb).resolve().parent if initdb else None


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Postgres:
    """A running server with its data in a temporary folder.

    `within` is a command that enters a network namespace.
    """

    def __init__(self, within=(), listen="127.0.0.1"):
        self.folder = Path(tempfile.mkdtemp())
        self.port = _free_port()
        self._listen = listen
        self._prefix = list(within)
        # Else a restart inside a later World would give it that world's mark, and get it killed.
        self._environment = dict(os.environ)
        if within or os.geteuid() == 0:  # the server refuses to run as root
            self._prefix += ["unshare", "--map-user=1000", "--map-group=1000"]
        self._create_data()
        self.start()

    def _create_data(self):
        (self.folder / "password").write_text(PASSWORD)
        login = ["--username=tests", "--pwfile=password", "--auth=scram-sha-256"]
        self._run("initdb", "--no-sync", "--encoding=UTF8", "--locale=C", *login)
        with (self.folder / "data/pg_hba.conf").open("a") as rules:
            rules.write("host all all samenet scram-sha-256\n")

    def _run(self, program, *arguments):
        command = [*self._prefix, programs() / program, "-D", "data", *arguments]
        subprocess.run(
            command, cwd=self.folder, env=self._environment, check=True, stdout=subprocess.DEVNULL
        )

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
    """The URL of an empty database on that server, which is dropped afterwards."""
    import psycopg  # slow to import, and most runs have no server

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
