"""Recognising an input that has moved, so that its rows stay the rows that they were.

Like content is not enough: February's folder may repeat January's, which has been put away. In
doubt an input counts as new. Its rows are then there twice, with `duplicate_of`, and none is lost.
"""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from multidraft.app.intake.item import Item
from multidraft.app.intake.sources import Source
from multidraft.app.request_store import RequestStore
from multidraft.app.rows.index import KnownInput, RowIndex
from multidraft.base.errors import InputError
from multidraft.formats import records as r
from multidraft.topology import Topology

SEVERAL_ROWS = 3
MANY_ROWS = 10


@dataclass
class Likeness:
    """What an input has in common with an earlier one that is no longer where it was."""

    same_name: bool
    same_inode: bool | None  # None if the earlier one's is not on record
    earlier_rows: int
    same_rows: int = 0  # with the same id and the same content
    untouched_rows: int = 0  # those of them whose file was last written before they were submitted

    def shows_a_move(self) -> bool:
        if self.same_inode and self.untouched_rows:  # an inode alone may have been used again
            return True
        if self.same_rows < self.earlier_rows / 2:
            return False
        if self.same_name and (self.untouched_rows or self.same_rows >= MANY_ROWS):
            return True
        return self.same_inode is None and self.untouched_rows >= SEVERAL_ROWS


def record_moves(
    store: RequestStore, topology: Topology, source: Source, items: Sequence[Item]
) -> list[str]:
    """Put on record where the input was before, if anywhere. Returns those paths."""
    job = topology.name
    index = store.rows()
    known = [earlier for earlier in index.inputs(job) if os.path.isabs(earlier.origin)]  # no upload
    others = [earlier for earlier in known if earlier.origin != source.origin]
    if not others:
        return []
    in_old_folders = _places_in_old_job_folders(store, topology, source.origin)
    old_origins = [earlier.origin for earlier in others if earlier.origin in in_old_folders]
    is_new_place = len(others) == len(known)
    if is_new_place and not old_origins:
        gone = [earlier for earlier in others if not os.path.exists(earlier.origin)]
        old_origins = _moved_by_itself(index, job, source, items, gone)
    for old_origin in old_origins:
        store.append(r.Moved(job, old_origin, source.origin))
    return old_origins


def _places_in_old_job_folders(store: RequestStore, topology: Topology, origin: str) -> set[str]:
    """Where the input was, if it has moved or was copied along with the job and its home."""
    folder = topology.folder
    home = store.home.path
    if not home.is_relative_to(folder):  # two folders that share a home may both be in use
        return set()
    is_in_folder = Path(origin).is_relative_to(folder)
    places = set()
    for old_folder in store.topologies.earlier_folders(topology):
        place = _counterpart(origin, folder, old_folder)
        was_copied = is_in_folder and os.path.exists(_counterpart(home, folder, old_folder))
        if was_copied or not os.path.exists(place):
            places.add(place)
    return places


def _counterpart(path: Path | str, folder: str, old_folder: str) -> str:
    """What is to `old_folder` as `path` is to `folder`."""
    return os.path.normpath(os.path.join(old_folder, os.path.relpath(path, folder)))


def _moved_by_itself(
    index: RowIndex, job: str, source: Source, items: Sequence[Item], gone: list[KnownInput]
) -> list[str]:
    """The one of the inputs that are `gone` that this is, or none."""
    likenesses = {
        earlier.origin: Likeness(
            same_name=Path(earlier.origin).name == Path(source.origin).name,
            same_inode=None if earlier.inode is None else earlier.inode == source.inode,
            earlier_rows=index.count_submitted(job, earlier.origin),
        )
        for earlier in gone
    }
    for item in items:
        _count_row(index, job, source, item, likenesses)
    moved = [origin for origin, likeness in likenesses.items() if likeness.shows_a_move()]
    moved.sort(key=lambda origin: not likenesses[origin].same_inode)
    return moved[:1]


def _count_row(
    index: RowIndex, job: str, source: Source, item: Item, likenesses: dict[str, Likeness]
) -> None:
    """Add a row to the likeness of each earlier input that had it."""
    content = None
    for origin, likeness in likenesses.items():
        last = index.last_request(job, origin, item.id)
        if last is None:
            continue
        content = content or _content_of(item)
        if content == last.content:
            likeness.same_rows += 1
            if source.modified(item) <= last.submitted_at:
                likeness.untouched_rows += 1


def _content_of(item: Item) -> str | None:
    try:
        given = item.load()
    except InputError:
        return None
    return r.content_hash(given.text, given.data)
