"""Calling a tool for real, but with no gate and no log."""

from multidraft.tools.invocation import Invocation
from multidraft.tools.observing import observe
from multidraft.tools.toolbox import Toolbox
from multidraft.topology import load

OUTPUT_BYTES = 1000


def toolbox_of(world, *parts):
    """Of a topology with these parts. One that starts a server must be closed."""
    return Toolbox(load(world.topology(*parts)), world.home.create())


def observed(toolbox, name, /, **args):
    """The record of what came of a call, whose arguments nobody has checked."""
    tool = toolbox.get(name)
    call = Invocation(args, toolbox.workspace, tool.settings.timeout, OUTPUT_BYTES, key="key-1")
    return observe(tool.prepare().run, call)


def returned(toolbox, name, /, **args):
    assert problem(toolbox, name, **args) is None
    ended = observed(toolbox, name, **args)
    assert ended.error is None
    return ended.result


def failure(toolbox, name, /, **args):
    """The error of a call that is known to have failed."""
    ended = observed(toolbox, name, **args)
    assert not ended.unknown
    return ended.error


def loss(toolbox, name, /, **args):
    """The error of a call that gave no result."""
    ended = observed(toolbox, name, **args)
    assert ended.unknown
    return ended.error


def problem(toolbox, name, /, **args):
    return toolbox.get(name).problem(args, toolbox.workspace)
