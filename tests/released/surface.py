"""Describe what is public: python -m tests.released.surface NAME

Run it with the Python of a release, to pin that release. Never change a pinned surface.
"""

import asyncio
import dataclasses
import importlib.metadata
import inspect
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import click
import mcp
import msgspec

import multidraft
from multidraft.cli import cli
from multidraft.gateway.app import openapi
from multidraft.topology import Topology

PRIVATE_CONSTRUCTORS = ("Context", "Mind", "Plan", "Result")
EXTENSION_GROUPS = ("readers", "strategies", "checks", "tools")


def commands():
    context = click.Context(cli)
    found = {name: cli.get_command(context, name) for name in cli.list_commands(context)}
    return {name: parameters_of(command) for name, command in {"": cli, **found}.items()}


def parameters_of(command):
    flags = {}
    arguments = []
    for parameter in command.params:
        if isinstance(parameter, click.Argument):
            arguments.append({"required": parameter.required, "count": parameter.nargs})
            continue
        for flag in (*parameter.opts, *parameter.secondary_opts):
            flags[flag] = {
                "takes a value": not parameter.is_flag,
                "required": parameter.required,
                "choices": dict.fromkeys(getattr(parameter.type, "choices", ()), True),
            }
    return {"flags": flags, "arguments": arguments}


def signature_of(function):
    """Each named argument, with its place if it can be given by position, and its default."""
    described = {}
    for place, parameter in enumerate(inspect.signature(function).parameters.values()):
        if parameter.kind in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL):
            continue
        argument = {"required": parameter.default is parameter.empty}
        if parameter.kind is not parameter.KEYWORD_ONLY:
            argument["place"] = place
        if isinstance(parameter.default, str | int | float | None):
            argument["default"] = parameter.default
        described[parameter.name] = argument
    return described


def members_of(name, exported):
    if not inspect.isclass(exported):
        return {"()": signature_of(exported)}
    if issubclass(exported, Exception):
        bases = [base.__name__ for base in exported.__mro__]
        return {"is a": dict.fromkeys(bases, True)}
    members = {}
    for member_name, member in inspect.getmembers(exported):
        if not member_name.startswith("_"):
            members[member_name] = signature_of(member) if inspect.isroutine(member) else {}
    if dataclasses.is_dataclass(exported) and name not in PRIVATE_CONSTRUCTORS:
        members["()"] = signature_of(exported)
    return members


def exported_names():
    return {name: members_of(name, getattr(multidraft, name)) for name in multidraft.__all__}


def extensions():
    """The short names of the built-ins, with the options that a topology can give them."""
    found = {}
    for group in EXTENSION_GROUPS:
        for point in importlib.metadata.entry_points(group=f"multidraft.{group}"):
            options = list(signature_of(point.load()))
            if group != "tools":
                options = [name for name in options[2:] if name not in ("task", "topology")]
            found[f"{group}: {point.name}"] = dict.fromkeys(options, True)
    return found


def keys_of(schema, definitions, inside=()):
    """The keys that a JSON Schema allows, at every depth."""
    if reference := schema.get("$ref"):
        name = reference.rpartition("/")[2]
        if name in inside:
            return {}
        return keys_of(definitions[name], definitions, (*inside, name))
    keys = {}
    for option in (*schema.get("anyOf", ()), *schema.get("oneOf", ()), schema.get("items")):
        if isinstance(option, dict):
            keys |= keys_of(option, definitions, inside)
    for name, part in schema.get("properties", {}).items():
        keys[name] = keys_of(part, definitions, inside)
    return keys


def keys_of_type(shape):
    schema = msgspec.json.schema(shape)
    return keys_of(schema, schema["$defs"])


def routes():
    document = openapi()
    definitions = document["components"]["schemas"]

    def keys_in(message):
        contents = message.get("content", {}).values()
        return [keys_of(content["schema"], definitions) for content in contents]

    found = {}
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            replies = operation["responses"].items()
            success = next(reply for status, reply in replies if status.startswith("2"))
            given_ones = operation.get("parameters", ())
            parameters = [f"{given['in']} {given['name']}" for given in given_ones]
            found[f"{method.upper()} {path}"] = {
                "parameters": dict.fromkeys(parameters, True),
                "body": keys_in(operation.get("requestBody", {})),
                "reply": keys_in(success),
            }
    return found


def instance_flags():
    """Those of `python -m multidraft.KIND`."""
    found = {}
    for point in importlib.metadata.entry_points(group="multidraft.kinds"):
        command = [sys.executable, "-m", point.module, "--help"]
        help_text = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        found[point.module] = dict.fromkeys(re.findall(r"(?<= )--?[a-z-]+", help_text), True)
    return found


def mcp_tools():
    async def listed(folder):
        Path(folder, "mine.py").write_text("def say(percept, context):\n    return 4\n")
        Path(folder, "multidraft.toml").write_text('[[reason_plan]]\nstrategy = "mine:say"\n')
        arguments = ["-m", "multidraft", "mcp", "--home", f"{folder}/home"]
        server = mcp.StdioServerParameters(command=sys.executable, args=arguments, cwd=folder)
        async with mcp.Client(server) as client:
            return (await client.list_tools()).tools

    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        return {tool.name: keys_of(tool.input_schema, {}) for tool in asyncio.run(listed(folder))}


PARTS = {
    "commands": commands,
    "exported names": exported_names,
    "extensions": extensions,
    "topology keys": lambda: keys_of_type(Topology),
    "plan keys": lambda: keys_of_type(multidraft.Plan),
    "result keys": lambda: keys_of_type(multidraft.Result),
    "routes": routes,
    "instance flags": instance_flags,
    "MCP tools": mcp_tools,
}

if __name__ == "__main__":
    surface = {name: describe() for name, describe in PARTS.items()}
    file = Path(__file__).with_name(f"{sys.argv[1]}.surface.json")
    file.write_text(json.dumps(surface, sort_keys=True) + "\n")
