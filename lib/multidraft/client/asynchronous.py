"""The client for asyncio. Its calls run on threads, but a wait holds none."""

import asyncio
import functools
from collections.abc import AsyncIterator, Callable, Coroutine, Generator, Iterable, Mapping
from itertools import islice
from typing import Any, Concatenate, Generic, ParamSpec, Self, TypedDict, TypeVar, Unpack, overload

from multidraft.base.home import StrPath
from multidraft.client.given import File
from multidraft.client.mind import Mind, check_timeout, open
from multidraft.client.opening import OpenOptions
from multidraft.client.results import Result, Row, T
from multidraft.formats import records as r
from multidraft.formats.plan.shape import Plan
from multidraft.log.base import PAGE

P = ParamSpec("P")
R = TypeVar("R")


class SubmitOptions(TypedDict, total=False):
    file: File | None
    name: str | None
    id: str | None
    to: str | None
    require: r.Outcome | None
    min_confidence: float | None
    read_only: bool
    plan_only: bool
    recipe: str | None
    family: str | None
    conversation: str | None


def _on_a_thread(
    method: Callable[Concatenate[Mind[Any], P], R],
) -> Callable[Concatenate["AsyncMind[Any]", P], Coroutine[Any, Any, R]]:
    async def call(self: "AsyncMind[Any]", /, *args: P.args, **kwargs: P.kwargs) -> R:
        return await asyncio.to_thread(method, self._mind, *args, **kwargs)

    return functools.update_wrapper(call, method)


class AsyncMind(Generic[T]):
    """A `Mind` whose methods are awaited. To cancel a wait leaves its request going on."""

    def __init__(self, mind: Mind[T]) -> None:
        self._mind = mind

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: object) -> None:
        await asyncio.to_thread(self._mind.__exit__, *error)

    close = _on_a_thread(Mind.close)
    submit = _on_a_thread(Mind.submit)
    submit_plan = _on_a_thread(Mind.submit_plan)
    questions = _on_a_thread(Mind.questions)
    respond = _on_a_thread(Mind.respond)
    retry = _on_a_thread(Mind.retry)
    cancel = _on_a_thread(Mind.cancel)
    feedback = _on_a_thread(Mind.feedback)
    teach = _on_a_thread(Mind.teach)
    report = _on_a_thread(Mind.report)
    export = _on_a_thread(Mind.export)
    recall = _on_a_thread(Mind.recall)
    tell = _on_a_thread(Mind.tell)
    facts = _on_a_thread(Mind.facts)
    forget = _on_a_thread(Mind.forget)
    status = _on_a_thread(Mind.status)

    async def explain(self, ticket: str) -> Result[T]:
        return await asyncio.to_thread(self._mind.explain, ticket)

    async def review(self, most: int = 10) -> list[Row[T]]:
        return await asyncio.to_thread(self._mind.review, most)

    async def rows(self, *, settled: bool = False) -> AsyncIterator[Row[T]]:
        rows = self._mind.rows(settled=settled)
        while page := await asyncio.to_thread(lambda: list(islice(rows, PAGE))):
            for row in page:
                yield row

    async def result(
        self, ticket: str, timeout: float | None = None, *, wait_for_operator: bool = False
    ) -> Result[T]:
        check_timeout(timeout)
        (resting,) = await asyncio.to_thread(self._mind._resting_of, [ticket], wait_for_operator)
        try:
            request = resting.result() if resting.done() else None
            request = request or await asyncio.wait_for(asyncio.wrap_future(resting), timeout)
        except TimeoutError:
            raise TimeoutError(
                f"{ticket} is not finished after {timeout:g} s. It goes on."
            ) from None
        return await asyncio.to_thread(self._mind._result_at_rest, request)

    async def ask(
        self, text: str = "", *, timeout: float | None = None, **options: Unpack[SubmitOptions]
    ) -> Result[T]:
        check_timeout(timeout)
        return await self.result(await self.submit(text, **options), timeout)

    async def run(
        self,
        plan: Plan | Mapping[str, Any] | StrPath,
        inputs: Mapping[str, Any] | None = None,
        *,
        read_only: bool = False,
        timeout: float | None = None,
    ) -> Result[T]:
        check_timeout(timeout)
        return await self.result(await self.submit_plan(plan, inputs, read_only=read_only), timeout)

    async def as_completed(
        self, tickets: Iterable[str], timeout: float | None = None
    ) -> AsyncIterator[Result[T]]:
        check_timeout(timeout)
        resting = await asyncio.to_thread(self._mind._resting_of, tickets)
        try:
            for next_one in asyncio.as_completed(
                map(asyncio.wrap_future, resting), timeout=timeout
            ):
                yield await asyncio.to_thread(self._mind._result_at_rest, await next_one)
        finally:
            for future in resting:
                future.cancel()


class _Opening(Generic[T]):
    """To be awaited, or entered with `async with`."""

    def __init__(self, open_mind: Callable[[], Mind[T]]) -> None:
        self._open_mind = open_mind

    def __await__(self) -> Generator[Any, None, AsyncMind[T]]:
        return self.__aenter__().__await__()

    async def __aenter__(self) -> AsyncMind[T]:
        self._mind = AsyncMind(await asyncio.to_thread(self._open_mind))
        return self._mind

    async def __aexit__(self, *error: object) -> None:
        await self._mind.__aexit__(*error)


@overload
def open_async(
    topology: StrPath | None = None,
    home: StrPath | None = None,
    *,
    schema: type[R],
    **options: Unpack[OpenOptions],
) -> _Opening[R]: ...


@overload
def open_async(
    topology: StrPath | None = None,
    home: StrPath | None = None,
    *,
    schema: Any = None,
    **options: Unpack[OpenOptions],
) -> _Opening[Any]: ...


def open_async(
    topology: StrPath | None = None,
    home: StrPath | None = None,
    *,
    schema: Any = None,
    **options: Unpack[OpenOptions],
) -> _Opening[Any]:
    """As `open`, for `async with` or `await`."""
    return _Opening(lambda: open(topology, home, schema=schema, **options))
