"""Fixtures for tests/ and features/. Only the model is faked, at the HTTP boundary."""

import os
import signal
from contextlib import nullcontext

import hypothesis
import pytest

pytest.register_assert_rewrite("tests.world")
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

from tests.fake_ollama import FakeOllama  # noqa: E402
from tests.postgres import new_database  # noqa: E402
from tests.world import World  # noqa: E402


def pytest_configure():
    # A shell's background job ignores Ctrl-C, and so would every process that a test starts.
    if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def ollama(monkeypatch):
    fake = FakeOllama()
    monkeypatch.setenv("OLLAMA_HOST", fake.host)
    yield fake
    fake.stop()


@pytest.fixture
def store(monkeypatch):
    """SQLite, unless tests/postgres.py has started a server."""
    for name in [name for name in os.environ if name.startswith("MULTIDRAFT_")]:
        monkeypatch.delenv(name)
    server = os.environ.get("TEST_POSTGRES")
    with new_database(server) if server else nullcontext() as url:
        if url:
            monkeypatch.setenv("MULTIDRAFT_STORE", url)
        yield url


@pytest.fixture
def world(tmp_path, monkeypatch, ollama, store):
    path = tmp_path.resolve()
    monkeypatch.setenv("MULTIDRAFT_TEST_WORLD", str(path))
    monkeypatch.setenv("MULTIDRAFT_CACHE", str(path / "cache"))
    monkeypatch.chdir(path)
    made = World(path)
    yield made
    made.close()
