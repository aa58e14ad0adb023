"""Fixtures for tests/ and features/. Only the model is faked, at the HTTP boundary."""

import os

import pytest

pytest.register_assert_rewrite("tests.world")

from tests.fake_ollama import FakeOllama  # noqa: E402
from tests.world import World  # noqa: E402


@pytest.fixture
def ollama(monkeypatch):
    fake = FakeOllama()
    monkeypatch.setenv("OLLAMA_HOST", fake.host)
    yield fake
    fake.stop()


@pytest.fixture
def world(tmp_path, monkeypatch, ollama):
    path = tmp_path.resolve()
    for name in [name for name in os.environ if name.startswith("MULTIDRAFT_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("MULTIDRAFT_TEST_WORLD", str(path))
    monkeypatch.setenv("MULTIDRAFT_CACHE", str(path / "cache"))
    monkeypatch.chdir(path)
    made = World(path)
    yield made
    made.close()
