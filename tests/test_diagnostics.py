"""MULTIDRAFT_LOG_LEVEL."""

import logging

import pytest

from multidraft.base import diagnostics
from multidraft.base.errors import InputError


@pytest.fixture
def logger(monkeypatch):
    """A module's logger. What `configure` changes is put back afterwards."""
    monkeypatch.delenv(diagnostics.LEVEL_VARIABLE, raising=False)
    parent = logging.getLogger("multidraft")
    level = parent.level
    monkeypatch.setattr(parent, "handlers", [])
    monkeypatch.setattr(parent, "propagate", True)
    yield logging.getLogger("multidraft.example")
    parent.setLevel(level)


def test_a_command_shows_no_diagnostics_by_default(logger, capsys):
    diagnostics.configure()
    logger.error("hidden")
    assert capsys.readouterr().err == ""


def test_the_variable_sets_the_lowest_level_that_is_shown(logger, capsys, monkeypatch):
    monkeypatch.setenv(diagnostics.LEVEL_VARIABLE, "Warning")
    diagnostics.configure(logging.INFO)
    logger.info("hidden")
    logger.warning("shown")
    (line,) = capsys.readouterr().err.splitlines()
    assert line.endswith(" WARNING multidraft.example: shown")


def test_an_unknown_level_is_refused_with_the_nearest(logger, monkeypatch):
    monkeypatch.setenv(diagnostics.LEVEL_VARIABLE, "debog")
    with pytest.raises(InputError, match='Did you mean "debug"'):
        diagnostics.configure()
