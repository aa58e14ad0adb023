"""The built-in tool that gives a plan a job's settled answers.

Its docstring is its description, so changing that changes what the model is told.
"""

from functools import cache, partial
from pathlib import Path
from typing import Annotated, Any, TypedDict

from msgspec import Meta

from multidraft.app.jobs import JobAtHand, jobs_at_hand, settle_verdicts
from multidraft.app.request_store import RequestStore
from multidraft.app.rows.export import Export
from multidraft.app.rows.filing import file_of, names_for, origin_now
from multidraft.base.errors import Error, choices
from multidraft.base.home import Home
from multidraft.formats.paths import NAMES, fits, path_for
from multidraft.formats.traits import declare
from multidraft.tools.workspace import Workspace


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
        index = store.rows()
        place_of = cache(partial(origin_now, store, at_hand.topology))
        spellings: dict[str, str] = {}
        found: list[Settled] = []
        for row in rows:
            origin = place_of(row.origin)
            if origin is None or not fits(Path(row.id).name, pattern, any_case):
                continue
            if folder and not Path(origin, row.id).is_relative_to(folder):
                continue
            content = index.content_of(row.request) if row.request else None
            file = file_of(origin, row.id, content, at_hand.topology, workspace)
            if folder and file is None:
                continue
            settled: Settled = {
                "id": row.id,
                "path": workspace.name(file) if file else None,
                "status": row.status,
                "answer": row.answer,
                "names": dict(names_for(row.answer, spellings)),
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
