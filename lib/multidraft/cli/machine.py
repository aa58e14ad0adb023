"""The commands doctor and setup."""

import sys
from contextlib import closing
from pathlib import Path

import click

from multidraft.app import doctor, setup
from multidraft.base.home import Home
from multidraft.cli import exit_codes, options, show
from multidraft.cli.download_progress import DownloadProgress
from multidraft.cli.requests import ask_command


@click.command("doctor")
@options.topology
@options.model
@options.home
def doctor_command(topology_file: Path | None, model: str | None, home: Home) -> None:
    """Check the home, the log's hash chains, the topology, Ollama and the model."""
    has_problem = False
    for diagnosis in doctor.examine(home, topology_file, model):
        level = show.coloured(f"{diagnosis.level:<8}")
        click.echo(level + show.harmless(diagnosis.message))
        if diagnosis.level == "problem":
            has_problem = True
    if has_problem:
        sys.exit(exit_codes.PROBLEM_FOUND)


@click.command("setup")
@click.option(
    "--model",
    metavar="NAME",
    help=f"One from Ollama's library, or a starter: {', '.join(setup.STARTER_MODELS)}.",
)
@click.option("--ask", "question", metavar="TEXT", help="Then ask this, showing the drafts.")
@click.option("--job", type=Path, metavar="FOLDER", help="Then take that job's inbox to a table.")
@options.home
@click.pass_context
def setup_command(
    context: click.Context, model: str | None, question: str | None, job: Path | None, home: Home
) -> None:
    """Get Ollama and a model, downloading only what is missing."""
    with closing(DownloadProgress()) as progress, setup.ready_model(model, progress) as name:
        if question is not None:
            show.say(f"\n{question}")
            _ask(context, question, name, home, is_last=job is None)
        if job is not None:
            from multidraft.cli.samples import show_job  # it would slow the start of `doctor`

            show_job(job, name)


def _ask(context: click.Context, text: str, model: str | None, home: Home, is_last: bool) -> None:
    try:
        context.invoke(ask_command, text=text, show_drafts=True, model=model, home=home)
    except SystemExit as ending:
        if ending.code or is_last:
            raise
