"""Checking a topology's model servers. No message repeats what may be a key or a password."""

import re

from multidraft.base.errors import InputError, choices
from multidraft.topology.spec import Instance, Server, Topology

_HOST = r"([A-Za-z0-9._-]+|\[[0-9A-Fa-f:]+\])(:(?P<port>[0-9]{1,5}))?(/[\w./~%-]*)?"
_ADDRESS = re.compile(rf"(?P<scheme>https?://)?{_HOST}")
_VARIABLE = re.compile(r"\$([A-Za-z_][A-Za-z0-9_]*|\{[A-Za-z_][A-Za-z0-9_]*\})")
_HIGHEST_PORT = 65535


def check_servers(topology: Topology) -> None:
    """Raises InputError for the first mistake."""
    names: list[str] = []
    for server in topology.server:
        if server.name in names:
            raise InputError(f'there are two servers named "{server.name}". Rename one.')
        names.append(server.name)
        _check_url(server)
        _check_key(server)
    for instance in topology.instances:
        _check_ollama_host(instance)
        _check_choice(instance.name, instance.server, names)
    for specialist in topology.specialist:
        _check_choice(f"the specialist {specialist.name}", specialist.server, names)


def _check_url(server: Server) -> None:
    if server.is_at_ollama_host:
        return
    address = _ADDRESS.fullmatch(server.url or "")
    is_whole = address is not None and (address["scheme"] or server.api == "ollama")
    if address and is_whole and int(address["port"] or 0) <= _HIGHEST_PORT:
        return
    example = "http://127.0.0.1:11434" if server.api == "ollama" else "http://127.0.0.1:8080/v1"
    raise InputError(
        f'the server "{server.name}" needs a url like "{example}", with no password and no "?". '
        'A key goes in key = "$VARIABLE", since a topology goes on record.'
    )


def _check_key(server: Server) -> None:
    if server.key and not _VARIABLE.fullmatch(server.key):
        raise InputError(
            f'the key of the server "{server.name}" must name an environment variable, since a '
            'topology goes on record. Write key = "$VARIABLE", and put the key in that.'
        )


def _check_ollama_host(instance: Instance) -> None:
    if not instance.ollama_host:
        return
    if not _ADDRESS.fullmatch(instance.ollama_host):
        raise InputError(
            f'the ollama_host of {instance.name} is no address. Write it like "gpu:11434". '
            "One with a password belongs in OLLAMA_HOST, since a topology goes on record."
        )
    if instance.server:
        raise InputError(f"{instance.name} has both a server and an ollama_host. Remove one.")


def _check_choice(who: str, chosen: str | None, names: list[str]) -> None:
    if chosen is None or chosen in names:
        return
    fix = choices(chosen, names) if names else "Add a [[server]] of that name."
    raise InputError(f'{who} has the unknown server "{chosen}". {fix}')
