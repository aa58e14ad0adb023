"""Fixtures for tests/ and features/. Only the model is faked, at the HTTP boundary."""

import os
import signal
from contextlib import closing, contextmanager

import hypothesis
import pytest

pytest.register_assert_rewrite("tests.world")  # before it is imported
hypothesis.settings.register_profile(
    "steady",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(hypothesis.HealthCheck),
)
hypothesis.settings.register_profile(
    "search", hypothesis.settings.get_profile("steady"), derandomize=False, max_examples=3000
)
hypothesis.settings.load_profile("steady")

from tests.browser import browser, visit  # noqa: E402, F401
from tests.fake_ollama import FakeOllama  # noqa: E402
from tests.learning import processes  # noqa: E402, F401
from tests.model_servers import new_context, server  # noqa: E402, F401
from tests.postgres import new_database  # noqa: E402
from tests.world import World  # noqa: E402


def pytest_configure():
    # A shell's background job ignores Ctrl-C, and so would every process that a test starts.
    if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.default_int_handler)
    # Likewise under nohup. A handler that does nothing is not inherited, as ignoring is.
    if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:
        signal.signal(signal.SIGHUP, lambda *_: None)


@contextmanager
def running_ollama(monkeypatch):
    fake = FakeOllama()
    monkeypatch.setenv("OLLAMA_HOST", fake.host)
    try:
        yield fake
    finally:
        fake.stop()


@contextmanager
def empty_store(monkeypatch):
    for name in list(os.environ):
        if name.startswith("MULTIDRAFT_"):
            monkeypatch.delenv(name)
    postgres = os.environ.get("TEST_POSTGRES")
    if not postgres:
        yield None
        return
    with new_database(postgres) as url:
        monkeypatch.setenv("MULTIDRAFT_STORE", url)
        yield url


def new_world(folder, monkeypatch):
    path = folder.resolve()
    monkeypatch.setenv("MULTIDRAFT_TEST_WORLD", str(path))
    monkeypatch.setenv("MULTIDRAFT_CACHE", str(path / "cache"))
    monkeypatch.chdir(path)
    return closing(World(path))


@pytest.fixture
def ollama(monkeypatch):
    with running_ollama(monkeypatch) as fake:
        yield fake


@pytest.fixture
def store(monkeypatch):
    """None for SQLite, or a new database's URL if tests/postgres.py has started a server."""
    with empty_store(monkeypatch) as url:
        yield url


@pytest.fixture
def world(tmp_path, monkeypatch, ollama, store):
    with new_world(tmp_path, monkeypatch) as made:
        yield made


@pytest.fixture(scope="module")
def module_ollama():
    with pytest.MonkeyPatch.context() as monkeypatch, running_ollama(monkeypatch) as fake:
        yield fake


@pytest.fixture(scope="module")
def module_world(tmp_path_factory, module_ollama):
    """One world for all the tests of a module, so that they can share a started topology."""
    folder = tmp_path_factory.mktemp("world")
    with (
        pytest.MonkeyPatch.context() as monkeypatch,
        empty_store(monkeypatch),
        new_world(folder, monkeypatch) as made,
    ):
        yield made
