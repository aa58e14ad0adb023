"""The built-in tool that gives a plan a job's settled answers.

Its docstring is its description, so changing that changes what the model is told.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, TypedDict

from msgspec import Meta

from multidraft.app.inputs import make_input
from multidraft.app.jobs import JobAtHand, jobs_at_hand, settle_verdicts
from multidraft.app.request_store import RequestStore
from multidraft.app.rows.export import Export
from multidraft.app.rows.row import JobRow
from multidraft.base.errors import Error, InputError, choices
from multidraft.base.home import Home
from multidraft.base.values import as_text
from multidraft.formats.paths import NAMES, fits, path_for
from multidraft.formats.records import content_hash
from multidraft.formats.traits import declare
from multidraft.formats.values import plain_text
from multidraft.tools.workspace import Workspace

LONGEST_NAME = 60  # characters, which at four bytes each fit any file system
_NOT_IN_A_NAME = re.compile(r'[\x00-\x1f\x7f/\\:*?"<>|]+')
_ISO_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")


class Settled(TypedDict):
    id: str
    path: Annotated[str, path_for("file")] | None
    status: str
    answer: Any
    names: dict[str, str]


# It runs in the calling process, since a tool's own process is given no way into the log.
@declare(effect="read", pure=True)
def settled_answers(
    folder: Annotated[Path, path_for("folder")] | None = None,
    *,
    pattern: Annotated[str, NAMES] = "*",
    any_case: bool = False,
    job: str | None = None,
    most: Annotated[int, Meta(ge=1)] | None = None,
    workspace: Workspace,
) -> list[Settled]:
    """Get the accepted or reviewed answers that a job has for its documents."""
    if folder and not folder.is_dir():
        raise Error(f"there is no folder {workspace.name(folder)}. Correct its name.")
    with RequestStore.existing(Home(workspace.home)) as store:
        at_hand = _job_named(job, store)
        settle_verdicts(store, [at_hand])
        rows = Export(store, at_hand.topology.name, settled_only=True, iso_dates=True)
        spellings: dict[str, str] = {}
        found: list[Settled] = []
        for row in rows:
            if row.origin is None or not fits(Path(row.id).name, pattern, any_case):
                continue
            if folder and not Path(row.origin, row.id).is_relative_to(folder):
                continue
            file = _file_of(row, store, at_hand, workspace)
            if folder and file is None:
                continue
            settled: Settled = {
                "id": row.id,
                "path": workspace.name(file) if file else None,
                "status": row.status,
                "answer": row.answer,
                "names": dict(_names_for(row.answer, spellings)),
            }
            found.append(settled)
            if len(found) == most:
                break
        return found


def _job_named(name: str | None, store: RequestStore) -> JobAtHand:
    """With no name, the one job of the home that has had a batch."""
    jobs = {job.topology.name: job for job in jobs_at_hand(store, None)}
    with_rows = [job for job in jobs if store.rows().inputs(job)]
    if name in with_rows:
        return jobs[name]
    if not with_rows:
        raise Error("no job in this home has had a batch. Run one first, with the same --home.")
    if name:
        raise Error(f'there is no job "{name}" with rows. {choices(name, with_rows)}')
    if len(with_rows) > 1:
        raise Error(
            f'the home has several jobs. Give the tool job = "NAME". {choices("", with_rows)}'
        )
    return jobs[with_rows[0]]


def _file_of(row: JobRow, store: RequestStore, job: JobAtHand, workspace: Workspace) -> Path | None:
    """Its file, if that is in the workspace and still has the content that was answered."""
    if row.origin is None:
        return None
    try:
        file = workspace.confine(Path(row.origin, row.id))
        if not file.is_file():
            return None
        if row.request is None:  # it could not be read, and a person typed its answer in
            return file
        now = make_input("", file, job.topology)
    except InputError:
        return None
    is_unchanged = content_hash(now.text, now.data) == store.find(row.request).submitted.content
    return file if is_unchanged else None


def _names_for(answer: Any, spellings: dict[str, str]) -> Iterator[tuple[str, str]]:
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
