"""A real llama.cpp for the live scenarios. `python -m tests.llama_cpp FOLDER` installs one."""

import os
import re
import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx

from multidraft.model.ollama import connection, downloads
from tests.world import need, until

KEY = "sk-live-test-key"
SLOTS = 2
CONTEXT_OF_A_SLOT = 1024


def weights_of(model):
    """The GGUF file that Ollama keeps for it."""
    with connection.connect() as client:
        return re.search(r"(?m)^FROM (.+)$", client.show(model).modelfile)[1]


@contextmanager
def serving(model):
    """Yields the url. The program is the `llama-server` on PATH."""
    need(shutil.which("llama-server"), "no llama-server is on PATH: see docs/how-to/development.md")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = ["llama-server", "--host", "127.0.0.1", "--port", str(port), "--offline"]
    command += ["--model", weights_of(model), "--alias", model, "--chat-template", "chatml"]
    command += ["--parallel", str(SLOTS), "--ctx-size", str(SLOTS * CONTEXT_OF_A_SLOT)]
    environment = os.environ | {"LLAMA_API_KEY": KEY}
    with subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL) as process:
        try:
            until(lambda: _is_ready(port) or process.poll() is not None, timeout=120)
            assert process.poll() is None, "llama-server did not start"
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            process.kill()


def _is_ready(port):
    try:
        return httpx.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success
    except httpx.TransportError:
        return False


if __name__ == "__main__":
    downloads.install_from_conda_forge("llama.cpp * cpu*", Path(sys.argv[1]).absolute())
