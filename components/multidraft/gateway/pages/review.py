"""The review screen: being given a row, seeing its pages, and ruling on it."""

from typing import Annotated, Any, Literal

from litestar import Response, get, post
from litestar.params import FromPath, JSONBody, PathParameter, QueryParameter
from msgspec import Meta

from multidraft.app import drawing
from multidraft.app.request_store import RequestStore
from multidraft.app.reviewing import rulings, sheets
from multidraft.app.reviewing.claims import Claim
from multidraft.app.reviewing.dispatch import Offer
from multidraft.app.reviewing.row_view import view_of
from multidraft.base.errors import Error, describe
from multidraft.formats import records as r
from multidraft.formats.values import source_of
from multidraft.gateway.guards import FOR_REVIEWERS
from multidraft.gateway.parameters import Body, Filled, Store, TheService
from multidraft.gateway.responses import Refusal, download_headers
from multidraft.gateway.service import Service
from multidraft.story.story import Story
from multidraft.topology import Topology

VIA = "console"
RowNumber = Annotated[int, PathParameter(ge=1, le=2**62)]
Seat = Annotated[str, Meta(min_length=1, max_length=64)]
Width = Annotated[int, QueryParameter(ge=100, le=4000)]


class Asking(Body):
    seat: Seat
    skipped: Annotated[list[int], Meta(max_length=10_000)] = []


class Claiming(Body):
    seat: Seat
    row: Annotated[int, Meta(ge=1, le=2**62)] | None  # None gives the seat's row up


class Ruling(Body):
    act: Literal["save", "dismiss", "undo"]
    request: str | None
    version: str
    filled: Any = None
    checked_whole: bool = False
    despite: list[str] = []  # the warnings that the reviewer has read


@post("/pages/review/next", status_code=200, opt=FOR_REVIEWERS, sync_to_thread=True)
def next_row(service: TheService, store: Store, data: JSONBody[Asking]) -> Offer:
    return service.workbench.dispatcher.next(Claim(data.seat, store.user), data.skipped)


@post("/pages/review/claim", status_code=200, opt=FOR_REVIEWERS, sync_to_thread=True)
def claim(service: TheService, store: Store, data: JSONBody[Claiming]) -> dict[str, Any]:
    """Take or renew a claim. The reply says who else has the row, and what it is like now."""
    claims = service.workbench.dispatcher.claims
    if data.row is None:
        claims.release(data.seat)
        return {}
    now = rulings.row_now(store, data.row)
    is_taken = not claims.take(data.row, Claim(data.seat, store.user))
    other = claims.all().get(data.row) if is_taken else None
    return {"open_by": other.user or "someone" if other else None, "version": now.version}


@get("/pages/rows/{number:int}", sync_to_thread=True)
def row(service: TheService, store: Store, number: RowNumber) -> dict[str, Any]:
    now = rulings.row_now(store, number)
    story = service.story(now.row.request) if now.row.request else None
    topology = _topology_of(service, now, story)
    view = view_of(store, topology, now, story)
    if story is None or story.pruned:
        problem = "Its input has been pruned." if story else None
        return {"row": view, "sheets": [], "marks": [], "file": None, "problem": problem}
    found, problem = _sheets(service, story)
    source = source_of(story.source(), topology.task.conventions)
    return {
        "row": view,
        "sheets": found,
        "marks": sheets.marks_of(view.answer, view.form, source),
        "file": story.submitted.name if story.submitted.file else None,
        "problem": problem,
    }


def _topology_of(service: Service, now: rulings.RowNow, story: Story | None) -> Topology:
    """A home may have had other jobs too."""
    if now.job == service.topology.name or story is None or story.round.opening is None:
        return service.topology
    return service.store.topology_of(story)


def _sheets(service: Service, story: Story) -> tuple[list[sheets.Sheet], str | None]:
    """With why the file's pages cannot be shown, if they cannot."""
    given = story.submitted
    found = sheets.sheets_of(story.source(), given.media)
    if not given.file or not sheets.has_pages(given.media) or any(one.picture for one in found):
        return found, None
    try:
        data = service.store.log.file(given.file.hash)
        pages = service.workbench.draw(drawing.count_pages, data, given.name or "the file")
    except Error as error:
        return found, describe(error)
    return [*sheets.unread_sheets(pages), *found], None


def _sheet(service: Service, story: Story, index: int) -> sheets.Sheet:
    found, _ = _sheets(service, story)
    if not 0 <= index < len(found):
        raise Refusal(404, "not_found", f"request {story.id} has no such page.")
    return found[index]


@get("/pages/requests/{id:str}/sheets/{index:int}/words", sync_to_thread=True)
def words(service: TheService, id: FromPath[str], index: FromPath[int]) -> dict[str, Any]:
    story = service.story(id)
    sheet = _sheet(service, story, index)
    source = source_of(story.source(), service.topology.task.conventions)
    return {
        "words": sheets.words_on(source.document, sheet),
        "values": sheets.values_on(source, sheet),
    }


@post("/pages/requests/{id:str}/marks", status_code=200, opt=FOR_REVIEWERS, sync_to_thread=True)
def marks(service: TheService, id: FromPath[str], data: JSONBody[Filled]) -> list[sheets.Mark]:
    """Where the values of a form are printed, as it is being filled in."""
    story = service.story(id)
    source = source_of(story.source(), service.topology.task.conventions)
    form = rulings.form_for(service.topology, story, data.filled)
    return sheets.marks_of(data.filled, form, source)


@get("/pages/requests/{id:str}/sheets/{index:int}/picture", sync_to_thread=True)
def picture(
    service: TheService, id: FromPath[str], index: FromPath[int], width: Width = 1400
) -> Response[bytes]:
    story = service.story(id)
    shown = _sheet(service, story, index).picture
    if shown is None:
        raise Refusal(404, "not_found", "that page is only text.")
    name = story.submitted.name or "the file"
    jpeg = service.workbench.draw(drawing.as_jpeg, _content(service, story), name, shown, width)
    return Response(jpeg, media_type="image/jpeg")


@get("/pages/requests/{id:str}/file", sync_to_thread=True)
def file(service: TheService, id: FromPath[str]) -> Response[bytes]:
    """To be saved, and never shown: it may be HTML, or a PDF with scripts."""
    story = service.story(id)
    headers = download_headers(story.submitted.name or "file")
    return Response(
        _content(service, story), media_type="application/octet-stream", headers=headers
    )


def _content(service: Service, story: Story) -> bytes:
    if story.submitted.file is None:
        raise Refusal(404, "not_found", f"request {story.id} has no file, or it was pruned.")
    return service.store.log.file(story.submitted.file.hash)


@post("/pages/rows/{number:int}", status_code=200, opt=FOR_REVIEWERS, sync_to_thread=True)
def rule(
    service: TheService, store: Store, number: RowNumber, data: JSONBody[Ruling]
) -> dict[str, Any]:
    """With `warnings` in the reply, nothing was saved."""
    seen = rulings.Seen(number, data.request, data.version)
    if data.act == "undo":
        rulings.undo(store, seen, VIA)
    elif data.act == "dismiss":
        rulings.rule(store, seen, r.Feedback(VIA, dismissed=True))
    elif warnings := _save(service, store, seen, data):
        return {"warnings": warnings}
    now = rulings.row_now(store, number)
    return {"status": now.row.status, "version": now.version, "warnings": []}


def _save(service: Service, store: RequestStore, seen: rulings.Seen, data: Ruling) -> list[str]:
    now = rulings.row_now(store, seen.row_id)
    story = service.story(now.row.request) if now.row.request else None
    proposal = rulings.propose(store, _topology_of(service, now, story), seen, data.filled, VIA)
    if now.is_checked_whole and not data.checked_whole:
        message = "this row is now a random check. Tick each of its fields, and save again."
        raise Refusal(409, "check_whole", message)
    if not set(proposal.warnings) <= set(data.despite):
        return proposal.warnings
    rulings.rule(store, seen, proposal.feedback)
    return []


ROUTES = (next_row, claim, row, words, marks, picture, file, rule)
