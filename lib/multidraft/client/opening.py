"""Which topology a program means, and joining it."""

from pathlib import Path
from typing import Any, TypedDict

from msgspec import Struct

from multidraft.app.session import Session
from multidraft.base.errors import InputError
from multidraft.base.home import Home, StrPath
from multidraft.base.people import checked_name
from multidraft.client.shape import Shape
from multidraft.formats.validation import convert
from multidraft.formats.values import check_locale
from multidraft.runtime.selection import choose_topology
from multidraft.topology.given_schemas import class_named
from multidraft.topology.spec import Accept


class OpenOptions(TypedDict, total=False):
    model: str | None
    by: str | None
    locale: str | None
    max_error: float | None
    no_model: bool


class _Options(Struct, forbid_unknown_fields=True):
    model: str | None = None
    by: str | None = None
    locale: str | None = None
    max_error: float | None = None
    no_model: bool = False


def join(
    file: StrPath | None, home_path: StrPath | None, schema: Any, given: OpenOptions
) -> tuple[Session, Shape]:
    options = convert(dict(given), _Options, "open")
    user = None if options.by is None else checked_name(options.by)
    home = Home.find(home_path)
    shape = Shape.of(schema)
    file = _file_of_the_job(file, home, shape, options)
    if schema is not None:  # before anything is started
        shape.require_fit(choose_topology(home, file, options.model).task)
    session = Session(home, file, options.model, user)
    named = session.topology.schema_class
    if schema is None and named:
        try:
            shape = Shape.of(class_named(named, Path(session.topology.folder)))
        except InputError:
            session.close(at_once=True)
            raise
    return session, shape


def _file_of_the_job(
    file: StrPath | None, home: Home, shape: Shape, options: _Options
) -> StrPath | None:
    if shape.schema is not None and not file:
        # Imported here, since the methods of learning would slow the start of other clients.
        from multidraft.app.starting import for_programs
        from multidraft.app.starting.job_file import JobOutline

        if not for_programs.has_a_topology(home):
            if options.locale is not None:
                check_locale(options.locale)
            convert({"max_error": options.max_error}, Accept, "open")
            job = JobOutline(
                shape.schema,
                locale=options.locale,
                max_error=options.max_error,
                uses_model=not options.no_model,
            )
            return for_programs.write_job(home, job)
    if options.locale is not None or options.max_error is not None or options.no_model:
        raise InputError(
            "locale, max_error and no_model are for a schema with no topology. "
            "Set them in the topology's file."
        )
    return file
