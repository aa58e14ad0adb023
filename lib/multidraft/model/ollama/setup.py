"""Making sure that an Ollama runs and has a model, getting only what is missing."""

import os
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from msgspec.structs import replace

from multidraft.base.errors import Error, ModelUnavailable
from multidraft.base.process import ProcessGroup
from multidraft.model.ollama import connection, downloads, local, models
from multidraft.model.ollama.downloads import Reporter

START_TIMEOUT = 60.0
POLL_SECONDS = 0.05


@contextmanager
def prepared(model: str | None, report: Reporter) -> Iterator[str | None]:
    """Yield the name of a model that the server at OLLAMA_HOST has, getting what is missing.

    A server that had to be started runs until the block ends. What was used is remembered.
    An embedding model is only fetched, and None is yielded.
    """
    install = local.recorded() or local.Install()
    endpoint = connection.from_environment()
    with ExitStack() as stack:
        if endpoint.listens():
            report.say(f"Using the Ollama that runs at {endpoint.shown}.")
        else:
            report.say(f"No Ollama is running at {endpoint.shown}.")
            install = _find_or_download_ollama(install, report)
            stack.enter_context(serving(install))

        name = _find_or_download_model(model, report)
        if models.can_chat(name):
            replace(install, model=name).save()
            report.say(f"Using the model {name}.")
            yield name
        else:
            install.save()
            report.say(f'`init` will use it. In a topology, it is: embeddings = "{name}"')
            yield None


@contextmanager
def serving(install: local.Install) -> Iterator[None]:
    """Run the install on a free loopback port, and point OLLAMA_HOST at it meanwhile."""
    command = install.serve_command()
    local.cache_folder().mkdir(parents=True, exist_ok=True)
    output_path = local.cache_folder() / "ollama.txt"
    with output_path.open("wb") as output:
        group = ProcessGroup(
            command.arguments,
            stdout=output,
            stderr=subprocess.STDOUT,
            env=os.environ | command.environment,
        )

    earlier_host = os.environ.get("OLLAMA_HOST")
    try:
        if not _comes_up(group, command.host):
            raise Error(f"{command.arguments[0]} did not start. See {output_path}.")
        os.environ["OLLAMA_HOST"] = command.host
        yield
    finally:
        group.kill()
        if earlier_host:
            os.environ["OLLAMA_HOST"] = earlier_host
        else:
            os.environ.pop("OLLAMA_HOST", None)


def _comes_up(group: ProcessGroup, host: str) -> bool:
    deadline = time.monotonic() + START_TIMEOUT
    while not connection.endpoint_at(host).listens():
        has_exited = group.process.poll() is not None
        if has_exited or time.monotonic() > deadline:
            return False
        time.sleep(POLL_SECONDS)
    return True


def _find_or_download_ollama(last_used: local.Install, report: Reporter) -> local.Install:
    if last_used.can_be_started:
        report.say(f"Starting {last_used.program}.")
        return last_used
    if on_path := shutil.which("ollama"):
        report.say(f"Starting {on_path}.")
        return local.Install(program=on_path)
    return downloads.download_ollama(report)


def _find_or_download_model(name: str | None, report: Reporter) -> str:
    try:
        return models.find(name).name
    except ModelUnavailable:
        models.installed()  # raises if it is the server that is at fault
    name = name or downloads.STARTER_MODEL
    downloads.download_model(name, report)
    return name
