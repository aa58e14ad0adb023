"""Calling one reader or strategy as its process would, with no topology running."""

import threading
from contextlib import closing

import multidraft
from multidraft.log import open_log
from multidraft.log.caller import Caller
from multidraft.model.client import ModelClient
from multidraft.topology import load
from multidraft.topology.extensions import bind
from tests.world import drafter


def draft(world, strategy, text, task="", rejected=(), **options):
    """What the strategy returns. `task` is the topology's [task] table, as TOML."""
    return _call(world, "strategy", strategy, multidraft.Percept(text), task, rejected, options)


def read(world, reader, text="", media=None, data=None, **options):
    """The text of the reader's percept."""
    request = multidraft.Request("id", text, "file", media, data)
    return _call(world, "reader", reader, request, "", (), options).text


def _call(world, role, name, given, task, rejected, options):
    topology = load(world.topology(task, drafter("direct")))
    function = bind(role, name, topology.folder, options, {"task": topology.task})
    with closing(open_log(world.home)) as log:
        model_client = ModelClient("test", world.home, log, topology)
        caller = Caller("request", 1, "cause", threading.Event(), "tiny")
        context = multidraft.Context(model_client, caller, given, topology.task, rejected)
        return function(given, context)
