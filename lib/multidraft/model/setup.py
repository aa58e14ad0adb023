"""Getting Ollama and a model. This is the only code in multidraft that downloads anything."""

import asyncio
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Protocol

from msgspec.structs import replace

from multidraft.base.errors import Error, ModelUnavailable, describe
from multidraft.base.process import ProcessGroup
from multidraft.model import local, server

# name: the Hugging Face repository, the size of its download, and the quantisation
STARTERS = {
    "smollm2-135m": ("HuggingFaceTB/SmolLM2-135M-Instruct", "270 MB", "q8_0"),
    "smollm2-360m": ("HuggingFaceTB/SmolLM2-360M-Instruct", "730 MB", "q8_0"),
    "smollm2-1.7b": ("HuggingFaceTB/SmolLM2-1.7B-Instruct", "3.4 GB", "q4_K_M"),
    "minilm-l6": ("sentence-transformers/all-MiniLM-L6-v2", "90 MB", None),
}
STARTER = "smollm2-360m"
EMBEDDER = "minilm-l6"
CHATML = (
    "{{- range .Messages }}<|im_start|>{{ .Role }}\n{{ .Content }}<|im_end|>\n{{ end }}"
    "<|im_start|>assistant\n"
)
NEEDS_EXTRA = 'set-up needs two more packages. In the checkout, run: pip install ".[setup]"'


class Reporter(Protocol):
    def say(self, line: str) -> None: ...

    def step(self, status: str, completed: int | None, total: int | None) -> None: ...


@contextmanager
def prepared(model: str | None, report: Reporter) -> Iterator[str | None]:
    """Yield the name of a model that the server at OLLAMA_HOST has, getting what is missing.

    A server that had to be started runs until the block ends. What was used is remembered.
    An embedding model is only fetched, and None is yielded.
    """
    install = local.recorded() or local.Install()
    with ExitStack() as stack:
        if server.listens(server.address()):
            report.say(f"Using the Ollama that runs at {server.shown(server.address())}.")
        else:
            report.say(f"No Ollama is running at {server.shown(server.address())}.")
            install = _program(install, report.say)
            stack.enter_context(serving(install))
        try:
            name = server.find(model)[0]
        except ModelUnavailable:
            server.models()  # raises if it is the server that is at fault
            name = model or STARTER
            (_import_starter if name in STARTERS else _pull)(name, report)
        if server.chats(name):
            replace(install, model=name).save()
            report.say(f"Using the model {name}.")
            yield name
        else:
            install.save()
            report.say(f'To use it, write under [[episodic]]: embeddings = "{name}"')
            yield None


def _program(install: local.Install, say: Callable[[str], None]) -> local.Install:
    if install.program and Path(install.program).exists():
        say(f"Starting {install.program}.")
        return install
    if on_path := shutil.which("ollama"):
        say(f"Starting {on_path}.")
        return local.Install(on_path)
    prefix = local.folder() / "ollama"
    say(f"Downloading Ollama's CPU build from conda-forge (about 30 MB) into {prefix}")
    try:
        import rattler
    except ImportError:
        raise Error(NEEDS_EXTRA) from None

    async def fetch() -> None:
        cache = local.folder() / "packages"
        records = await rattler.solve(
            ["conda-forge"],
            ["ollama * cpu*"],
            gateway=rattler.Gateway(cache_dir=cache / "index"),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(records, prefix, cache_dir=cache, show_progress=True)
        shutil.rmtree(cache, ignore_errors=True)

    try:
        asyncio.run(fetch())
    except Exception as error:
        raise Error(
            f"could not download Ollama: {describe(error)[:200]}. "
            "Check the network, or install it from ollama.com and run this again."
        ) from None
    return local.Install(str(prefix / "bin" / "ollama"), str(local.folder() / "models"))


@contextmanager
def serving(install: local.Install) -> Iterator[None]:
    """Run the server on a free loopback port, and point OLLAMA_HOST at it meanwhile."""
    host, command, env = install.serving()
    local.folder().mkdir(parents=True, exist_ok=True)
    output, named = local.folder() / "ollama.txt", os.environ.get("OLLAMA_HOST")
    with output.open("wb") as file:
        group = ProcessGroup(command, stdout=file, stderr=subprocess.STDOUT, env=os.environ | env)
    try:
        give_up = time.monotonic() + 60
        while not server.listens(host):
            if group.process.poll() is not None or time.monotonic() > give_up:
                raise Error(f"{command[0]} did not start. See {output}.")
            time.sleep(0.05)
        os.environ["OLLAMA_HOST"] = host
        yield
    finally:
        group.kill()
        os.environ.pop("OLLAMA_HOST", None)
        os.environ.update({"OLLAMA_HOST": named} if named else {})


def _pull(name: str, report: Reporter) -> None:
    report.say(f"Downloading {name} from Ollama's model library.")
    with server.client(timeout=None) as client:
        try:
            for part in client.pull(name, stream=True):
                report.step(part.status or "", part.completed, part.total)
        except server.library().ResponseError as error:
            raise Error(
                f"could not download {name}: {describe(error)[:200]}. Check the name and the "
                f"network, or take a starter model: {', '.join(STARTERS)}."
            ) from None


def _import_starter(name: str, report: Reporter) -> None:
    repository, size, quantisation = STARTERS[name]
    report.say(f"Downloading {repository} from Hugging Face ({size}).")
    try:
        from huggingface_hub import snapshot_download
    except ImportError:
        raise Error(NEEDS_EXTRA) from None
    local.folder().mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=local.folder()) as folder:
        try:
            wanted = ["config.json", "*token*.json", "generation_config.json", "model.safetensors"]
            wanted += ["modules.json", "1_Pooling/config.json"]
            snapshot_download(repository, local_dir=folder, allow_patterns=wanted)
        except Exception as error:
            raise Error(
                f"could not download {repository}: {describe(error)[:200]}. Check the network."
            ) from None
        report.say(f"Importing it into Ollama as {name}.")
        with server.client(timeout=None) as client:
            paths = [*Path(folder).glob("[!.]*.*"), *Path(folder).glob("[!.]*/*.json")]
            chats = name != EMBEDDER
            for part in client.create(
                name,
                quantize=quantisation,
                files={str(path.relative_to(folder)): client.create_blob(path) for path in paths},
                template=CHATML if chats else None,
                parameters={"stop": ["<|im_end|>", "<|im_start|>"]} if chats else None,
                stream=True,
            ):
                report.step(part.status or "", part.completed, part.total)
