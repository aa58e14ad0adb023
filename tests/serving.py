"""Gateways for tests: as a process, or in this one."""

import functools
from collections import Counter
from concurrent.futures import Future
from contextlib import closing, contextmanager
from unittest import mock

import httpx

from multidraft import Error


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


class Served:
    """A gateway on a port of its own, as `multidraft serve` starts it."""

    def __init__(self, world):
        self.process = world.start("multidraft", "serve", "--port", 0)
        self.url = self.process.stdout.readline().strip()
        assert self.url, self.process.stderr.read()
        assert self.process.stderr.readline().startswith("Serving")
        self.operator_link = self.process.stderr.readline().split()[-1]
        self.read_only_link = self.process.stderr.readline().split()[-1]
        self.token = self.operator_link.partition("#token=")[2]
        self.read_token = self.read_only_link.partition("#token=")[2]
        self.http = httpx.Client(
            base_url=self.url, headers=bearer(self.token), timeout=60, trust_env=False
        )

    def ask(self, text):
        return self.http.post("/api/requests?wait=60", json={"text": text}).json()


class AtOnce:
    """Stands in for a worker process, and does the work before it returns."""

    def __init__(self, niceness):
        pass

    def submit(self, work, *arguments):
        outcome = Future()
        try:
            outcome.set_result(work(*arguments))
        except Error as error:
            outcome.set_exception(error)
        return outcome


@functools.cache
def _built_once(build):
    """The framework takes longer to set its routes up than most tests take to run."""
    return functools.cache(build)


@contextmanager
def gateway_in_process(world):
    """A client with the full token. It starts no process, and nothing drafts what it submits."""
    from starlette.testclient import TestClient  # with the gateway, this is slow to import

    from multidraft.base import tokens
    from multidraft.gateway import app
    from multidraft.gateway.service import Service
    from multidraft.story.job_identity import load_job
    from multidraft.topology import spec

    topology = load_job(world.home.create(), world.path / "multidraft.toml")
    instance = topology.gateway[0] if topology.gateway else spec.Gateway(id="1")
    with mock.patch("multidraft.gateway.workbench.WorkerProcess", AtOnce):
        service = Service(world.home, topology, instance, Counter())
    headers = bearer(tokens.FULL.value(world.home))
    with service.store:
        with mock.patch.object(app, "_litestar", _built_once(app._litestar)):
            client = TestClient(app.application(service), "http://localhost", headers=headers)
        with closing(client):
            yield client
