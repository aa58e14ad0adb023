"""The command `init`."""

from dataclasses import replace
from pathlib import Path

import click

from multidraft.app.starting.embedder import find_embedder
from multidraft.app.starting.inferring import infer
from multidraft.app.starting.job_file import JobOutline
from multidraft.app.starting.names import schema_of_fields, schema_of_labels
from multidraft.app.starting.project import write_job, write_starter
from multidraft.app.teaching.columns import NamedColumns
from multidraft.base.errors import InputError
from multidraft.base.values import preview, storable
from multidraft.cli import options, show
from multidraft.formats.schemas import types_of
from multidraft.formats.values import Conventions, check_locale
from multidraft.topology.fields import Field, innermost_fields
from multidraft.topology.given_schemas import read_schema

_WAYS = "--fields, --labels, --schema and --from"


@click.command("init")
@click.argument("folder", type=Path, default=Path())
@click.option("--fields", metavar="LIST", help='Such as "supplier:name, due:date?, total:money".')
@click.option("--labels", metavar="LIST", help="The categories to sort into, such as a,b,c.")
@click.option("--schema", metavar="FILE", help="A JSON Schema, or module:Class.")
@click.option("--from", "rows", type=Path, metavar="FILE", help="Infer it from labelled rows.")
@options.text_column
@options.expected_column
@options.id_column
@click.option("--locale", metavar="NAME", help="Settles dates and amounts, such as de_DE.")
@click.option(
    "--max-error",
    type=options.FiniteRange(0, 1, min_open=True, max_open=True),
    metavar="SHARE",
    help="The share of unseen answers that may be wrong, such as 0.05.",
)
@click.option("--no-model", is_flag=True, help="Write a job that needs no model server.")
def init_command(
    folder: Path,
    fields: str | None,
    labels: str | None,
    schema: str | None,
    rows: Path | None,
    text_column: str | None,
    expected_column: str | None,
    id_column: str,
    locale: str | None,
    max_error: float | None,
    no_model: bool,
) -> None:
    """Write a job that learns, from the names of its fields or labels. No file is overwritten.

    With no option it writes a starter multidraft.toml and mine.py, for short questions.
    """
    if sum(way is not None for way in (fields, labels, schema, rows)) > 1:
        raise InputError(f"give only one of {_WAYS}.")
    if locale is not None:
        check_locale(locale)
    if fields is not None:
        job = JobOutline(schema_of_fields(storable(fields, "--fields")))
    elif labels is not None:
        job = JobOutline(schema_of_labels(storable(labels, "--labels")))
    elif schema is not None:
        job = JobOutline(read_schema(schema), schema_apart=True)
    elif rows is not None:
        named = NamedColumns(text_column, id_column, expected_column)
        inferred = infer(rows, named, Conventions.of(locale, None))
        job = JobOutline(inferred.schema, unprinted=inferred.unprinted)
    elif locale or max_error or no_model:
        raise InputError(f"that option is for a job that learns. Add one of {_WAYS}.")
    else:
        _tell_of(write_starter(folder))
        show.say('In that folder, try: multidraft ask "What is 2 plus 2?"')
        return
    job = replace(job, locale=locale, max_error=max_error, uses_model=not no_model)
    if job.uses_model and not job.extracts:
        job = replace(job, embedder=find_embedder())
    _tell_of(write_job(folder, job))
    _describe(job)
    show.say("In that folder, next: multidraft batch INPUT, or for known answers, multidraft teach")


def _tell_of(written: list[Path]) -> None:
    show.say(f"Wrote {' and '.join(map(str, written))}.")


def _describe(job: JobOutline) -> None:
    for field in innermost_fields(job.task):
        show.say(f"  {field.name}: {_type_in_words(field)}{'' if field.required else ', optional'}")
    if job.embedder and not job.embedder.is_installed:
        step = f"run `multidraft setup --model {job.embedder.model}`"
        if job.embedder.is_installed is False:
            step += ', and take the "#" off the two lines with `embeddings`'
        show.say(f"Labels are learned far sooner with an embedding model: {step}.")


def _type_in_words(field: Field) -> str:
    if "enum" in field.schema:
        labels = [str(label) for label in field.schema["enum"] if label is not None]
        return f"one of {preview(', '.join(labels), 200)}"
    if "array" in types_of(field.schema):
        return "a list"
    return "yes or no" if "boolean" in types_of(field.schema) else field.kind
