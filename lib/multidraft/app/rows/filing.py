"""What a plan needs to file a row: where its file is, and its answer as names."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from multidraft.app.inputs import make_input
from multidraft.app.request_store import RequestStore
from multidraft.base.errors import InputError
from multidraft.base.values import as_text
from multidraft.formats.records import content_hash
from multidraft.formats.values import plain_text
from multidraft.tools.workspace import Workspace
from multidraft.topology import Topology

LONGEST_NAME = 60  # characters, which at four bytes each fit any file system
_NOT_IN_A_NAME = re.compile(r'[\x00-\x1f\x7f/\\:*?"<>|]+')
_ISO_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")


def origin_now(store: RequestStore, topology: Topology, origin: str | None) -> str | None:
    """Where an input is that has moved with its job and the home, and had no batch since."""
    folder = Path(topology.folder)
    if origin is None or not Path(origin).is_absolute() or Path(origin).is_relative_to(folder):
        return origin
    if store.home.path.is_relative_to(folder):
        for old_folder in store.topologies.earlier_folders(topology):
            if Path(origin).is_relative_to(old_folder):
                return str(folder / Path(origin).relative_to(old_folder))
    return origin


def file_of(
    origin: str | None, name: str, content: str | None, topology: Topology, workspace: Workspace
) -> Path | None:
    """A row's file, if that is in the workspace and still has the content that was answered."""
    if origin is None or not Path(origin).is_absolute():
        return None
    try:
        file = workspace.confine(Path(origin, name))
        if not file.is_file():
            return None
        if content is None:  # it could not be read, and a person typed its answer in
            return file
        now = make_input("", file, topology)
    except (InputError, OSError):
        return None
    return file if content_hash(now.text, now.data) == content else None


def names_for(answer: Any, spellings: dict[str, str]) -> Iterator[tuple[str, str]]:
    """Each field as a name for a file or a folder. Equal values get the spelling seen first."""
    fields = answer if isinstance(answer, dict) else {"answer": answer}
    dates = [value for value in fields.values() if _ISO_DATE.fullmatch(as_text(value))]
    if len(dates) == 1:
        yield "year", dates[0][:4]
        yield "month", dates[0][:7]
    for field, value in fields.items():
        if value is None or isinstance(value, dict | list):
            continue
        words = _NOT_IN_A_NAME.sub("-", as_text(value)).split()
        name = " ".join(words)[:LONGEST_NAME].strip(". ")
        if name:
            yield field, spellings.setdefault(plain_text(name), name)
        if _ISO_DATE.fullmatch(name):
            yield f"{field}_year", name[:4]
            yield f"{field}_month", name[:7]
