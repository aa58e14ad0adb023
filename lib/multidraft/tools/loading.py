"""Making a Tool of a [[tool]] table, with its `read_back` and its `simulate`."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from multidraft.base.errors import InputError, choices
from multidraft.base.values import as_text
from multidraft.formats.schemas import Schema
from multidraft.tools.commands import Command, program
from multidraft.tools.functions import Function
from multidraft.tools.invocation import Run
from multidraft.tools.settings import IN_COPY, Settings
from multidraft.tools.tool import Prepared, Tool
from multidraft.topology import spec


def check_table(table: spec.Tool, folder: str) -> None:
    """Refuses an option where there is no function to take it, and a server with no program."""
    with _errors_about(table.name):
        if table.options and not table.use:
            key = next(iter(table.options))
            known = set(spec.Tool.__struct_fields__) - {"options"}
            raise InputError(f'unknown key "{key}". {choices(key, known)}')
        if table.mcp:
            program(table.mcp, folder)


def function_tool(settings: Settings, use: str, folder: str) -> Tool:
    function = Function(use, settings.table, folder)
    run = partial(function.run, writing=settings.writes)
    with _errors_about(settings.name):
        schema = function.schema()
        return Tool(
            settings,
            settings.table.description or function.description,
            schema,
            prepare=lambda: Prepared(run),
            read_back=read_back_of(settings, schema, folder),
            simulation=simulation_of(settings, schema, folder, itself=run),
            returns=function.returns(),
            spell=function.traits.spell or as_text,
        )


def command_tool(settings: Settings, words: tuple[str, ...], folder: str) -> Tool:
    with _errors_about(settings.name):
        command = Command(words, settings.table, folder)
        schema = command.schema()
        return Tool(
            settings,
            settings.table.description or f"Run {' '.join(words)}",
            schema,
            prepare=lambda: Prepared(command.run),
            read_back=read_back_of(settings, schema, folder),
            simulation=simulation_of(settings, schema, folder, itself=command.run),
            objections=command.objections,
        )


def read_back_of(settings: Settings, schema: Schema, folder: str) -> Run | None:
    if settings.read_back is None or settings.read_back == IN_COPY:
        return None
    return _stand_in("read_back", settings.read_back, settings.table, schema, folder).read_back


def simulation_of(
    settings: Settings, schema: Schema, folder: str, itself: Run | None = None
) -> Run | None:
    """`itself` is how the tool really runs, for one that may run in a copy."""
    if settings.simulate is None:
        return None
    if settings.simulate == IN_COPY:
        return itself
    return _stand_in("simulate", settings.simulate, settings.table, schema, folder).run


def _stand_in(
    key: str, code: str | tuple[str, ...], table: spec.Tool, schema: Schema, folder: str
) -> Function | Command:
    """The function or command that is given a tool's arguments in that tool's place."""
    stand_in = (
        Function(code, table, folder) if isinstance(code, str) else Command(code, table, folder)
    )
    defaults = {name for name, parameter in table.args.items() if "default" in parameter}
    missing = sorted(stand_in.needs() - {*schema.get("required", ()), *defaults})
    if schema and missing:
        raise InputError(f'{key} needs "{missing[0]}", which a call may not have. Remove it.')
    return stand_in


@contextmanager
def _errors_about(name: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f'tool "{name}": {error}') from None
