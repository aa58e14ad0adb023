"""Getting a machine ready: a model server that runs, with a model."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from multidraft.model.ollama import downloads, models, setup
from multidraft.model.ollama.downloads import Reporter
from multidraft.runtime.selection import model_override

STARTER_MODELS = tuple(downloads.STARTERS)


@contextmanager
def ready_model(model: str | None, report: Reporter) -> Iterator[str | None]:
    """Download what is missing, and yield the name of a model that can be asked meanwhile.

    For an embedding model, which cannot be asked, it yields None.
    """
    users_host = os.environ.get("OLLAMA_HOST")
    with setup.prepared(model_override(model), report) as name:
        if name in STARTER_MODELS:
            report.say(
                f"It is a starter. For real work: multidraft setup --model {models.RECOMMENDED}"
            )
        if users_host and os.environ["OLLAMA_HOST"] != users_host:
            report.say("Later commands start this Ollama by themselves once OLLAMA_HOST is unset.")
        yield name
