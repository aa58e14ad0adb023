"""A declared command line as a tool. There is no shell, so an argument's value stays text."""

import json
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from itertools import pairwise, takewhile
from pathlib import Path
from typing import Any

from multidraft.base.errors import Error, InputError
from multidraft.base.values import as_text, bounded, storable
from multidraft.formats.schemas import Schema, check_schema
from multidraft.tools.invocation import Exit, Invocation, execute
from multidraft.topology import spec

_KEY_PLACEHOLDER = "idempotency_key"
_PLACEHOLDER = re.compile(r"\{\{|\}\}|\{(?P<name>[A-Za-z_][A-Za-z0-9_]*)\}")
_INTERPRETER = re.compile(r"(ba|da|z|k|fi)?sh|python[0-9.]*|perl|ruby|node")
_SCRIPT_FLAG = re.compile(r"-[a-zA-Z]*[ce]")


class Command:
    """A command line with placeholders, such as `gzip -- {file}`. Making one checks it."""

    def __init__(self, words: Sequence[str], table: spec.Tool, folder: str) -> None:
        if _placeholders(words[:1]):
            raise InputError("its program is a placeholder. Name the program in the topology.")
        program(words, folder)
        in_scripts = _placeholders(list(_inline_scripts(words)))
        if in_scripts:
            raise InputError(
                f"{{{in_scripts[0]}}} is inside a script, where its value would run as code. "
                "Pass it as an argument after the script, or write {{ for a brace."
            )
        self._words = words
        self._table = table
        self._folder = folder

    def schema(self) -> Schema:
        names = _placeholders([*self._words, self._table.stdin or ""])
        unused = [name for name in self._table.args if name not in names]
        if unused:
            name = unused[0]
            raise InputError(f'the argument "{name}" is not used. Put {{{name}}} in the command.')
        properties = {name: {"type": "string", **self._table.args.get(name, {})} for name in names}
        required = [name for name in names if "default" not in properties[name]]
        schema = {"type": "object", "properties": properties, "required": required}
        check_schema(schema, "its args")
        return schema | {"additionalProperties": False}

    def needs(self) -> set[str]:
        """The arguments that its words are made from."""
        return set(_placeholders(self._words))

    def objections(self, args: dict[str, Any]) -> Iterator[str]:
        """What is wrong with values that fit the schema, once they are put in a command line."""
        for name in _placeholders(self._words):
            given = args.get(name)
            values = given if isinstance(given, list) else [given]
            for text in [value for value in values if isinstance(value, str)]:
                if "\0" in text:
                    yield f"$.{name} holds a NUL character, which no argument can"
                elif text.startswith("-") and self._could_pass_for_an_option(name):
                    yield (
                        f'$.{name} starts with "-", so it could pass for an option '
                        f'(put "--" before {{{name}}} in the command, or give it a pattern)'
                    )

    def run(self, call: Invocation) -> Any:
        ended = self._execute(call)
        if ended.code:
            raise Error(f"it exited with {ended.code}{ended.last_words}")
        output = ended.output.decode(errors="replace")
        text = bounded(output, call.output_bytes, ended.cut).removesuffix("\n")
        if self._table.output == "text":
            return text
        try:
            return storable(json.loads(text))
        except (ValueError, RecursionError, InputError) as error:
            raise Error(f"it exited with 0, but its output is not JSON: {error}") from None

    def read_back(self, call: Invocation) -> Any:
        """As grep and test have it: 0 is yes, 1 is no, and anything else is trouble."""
        ended = self._execute(call)
        if ended.code > 1:
            raise Error(f"it exited with {ended.code}{ended.last_words}")
        return {"happened": ended.code == 0}

    def _could_pass_for_an_option(self, name: str) -> bool:
        parameter = self._table.args.get(name, {})
        if parameter.get("items", parameter).keys() & {"pattern", "enum", "const"}:
            return False  # the topology has said what it may be
        options = takewhile(lambda word: word != "--", self._words)
        return any(word.startswith(f"{{{name}}}") for word in options)

    def _execute(self, call: Invocation) -> Exit:
        table = self._table
        defaults = {name: part["default"] for name, part in table.args.items() if "default" in part}
        values = defaults | call.args | {_KEY_PLACEHOLDER: call.key}
        command = [program(self._words, self._folder)]
        for word in self._words[1:]:
            command += _expanded(word, values)
        stdin = _filled(table.stdin or "", values).encode()
        return execute(command, stdin, call, table.env)


def program(command: Sequence[str], folder: str) -> str:
    """The file that a command starts. A name is found on PATH, and a path from `folder`."""
    name = command[0]
    found = shutil.which(os.path.join(folder, name) if "/" in name else name)
    if not found:
        raise InputError(f'there is no program "{name}". Install it, or give its path.')
    return os.path.abspath(found)


def files_run_by(command: Sequence[str]) -> list[str]:
    """A command's program, if it is given by a path, and an interpreter's script."""
    files = []
    if "/" in command[0]:
        files.append(command[0])
    if _is_interpreter(command[0]):
        files += command[1:2]
    return files


def _is_interpreter(word: str) -> bool:
    return bool(_INTERPRETER.fullmatch(Path(word).name))


def _inline_scripts(words: Sequence[str]) -> Iterator[str]:
    """The words that an interpreter runs as code, such as the one after `sh -c`."""
    for index, word in enumerate(words):
        if not _is_interpreter(word):
            continue
        for flag, following in pairwise(words[index + 1 :]):
            if not flag.startswith("-"):
                break
            if _SCRIPT_FLAG.fullmatch(flag):
                yield following


def _placeholders(words: Sequence[str]) -> list[str]:
    """The names of the arguments that these words hold."""
    names: list[str] = []
    for word in words:
        names += _PLACEHOLDER.findall(word)
    return [name for name in dict.fromkeys(names) if name and name != _KEY_PLACEHOLDER]


def _expanded(word: str, values: dict[str, Any]) -> list[str]:
    """A list that stands alone in a word becomes several words."""
    alone = _PLACEHOLDER.fullmatch(word)
    if alone and isinstance(values.get(alone["name"]), list):
        return [as_text(item) for item in values[alone["name"]]]
    return [_filled(word, values)]


def _filled(text: str, values: dict[str, Any]) -> str:
    def replacement(found: re.Match[str]) -> str:
        if found["name"]:
            return as_text(values[found["name"]])
        return "{" if found[0] == "{{" else "}"

    return _PLACEHOLDER.sub(replacement, text)
