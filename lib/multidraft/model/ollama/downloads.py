"""Fetching Ollama and models. This is the only code in multidraft that downloads anything."""

import asyncio
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from multidraft.base.errors import Error, describe, install_extra
from multidraft.model.ollama import connection, local


@dataclass(frozen=True)
class Starter:
    """A small model from Hugging Face, which can be had without Ollama's own library."""

    repository: str
    download_size: str
    quantisation: str | None
    chats: bool = True


STARTER_MODEL = "smollm2-360m"
STARTER_EMBEDDER = "minilm-l6"
STARTERS = {
    "smollm2-135m": Starter("HuggingFaceTB/SmolLM2-135M-Instruct", "270 MB", "q8_0"),
    STARTER_MODEL: Starter("HuggingFaceTB/SmolLM2-360M-Instruct", "730 MB", "q8_0"),
    "smollm2-1.7b": Starter("HuggingFaceTB/SmolLM2-1.7B-Instruct", "3.4 GB", "q4_K_M"),
    STARTER_EMBEDDER: Starter("sentence-transformers/all-MiniLM-L6-v2", "90 MB", None, chats=False),
}

_STARTER_FILES = [
    "config.json",
    "*token*.json",
    "generation_config.json",
    "model.safetensors",
    "modules.json",
    "1_Pooling/config.json",
]
_CHATML_TEMPLATE = (
    "{{- range .Messages }}<|im_start|>{{ .Role }}\n{{ .Content }}<|im_end|>\n{{ end }}"
    "<|im_start|>assistant\n"
)
_CHATML_PARAMETERS = {"stop": ["<|im_end|>", "<|im_start|>"]}
_NEEDS_EXTRA = f"set-up needs two more packages. {install_extra('setup')}"


class Reporter(Protocol):
    """How set-up tells the user what it is doing."""

    def say(self, line: str) -> None:
        """Show one line. Each download is named this way before it begins."""

    def step(self, status: str, completed: int | None, total: int | None) -> None:
        """Show how far a download or an import has come, in bytes where they are known."""


def download_ollama(report: Reporter) -> local.Install:
    """Put Ollama's CPU build into the cache folder."""
    prefix = local.cache_folder() / "ollama"
    report.say(f"Downloading Ollama's CPU build from conda-forge (about 30 MB) into {prefix}")
    try:
        install_from_conda_forge("ollama * cpu*", prefix)
    except ImportError:
        raise Error(_NEEDS_EXTRA) from None
    except Exception as error:
        raise Error(
            f"could not download Ollama: {describe(error)[:200]}. "
            "Check the network, or install it from ollama.com and run this again."
        ) from None
    return local.Install(
        program=str(prefix / "bin" / "ollama"), models=str(local.cache_folder() / "models")
    )


def install_from_conda_forge(package: str, prefix: Path) -> None:
    """Needs no conda. `package` is a match specification."""
    import rattler  # optional

    downloaded = prefix.with_name(f"{prefix.name}-packages")

    async def solve_and_install() -> None:
        records = await rattler.solve(
            ["conda-forge"],
            [package],
            gateway=rattler.Gateway(cache_dir=downloaded / "index"),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(records, prefix, cache_dir=downloaded, show_progress=True)

    asyncio.run(solve_and_install())
    shutil.rmtree(downloaded, ignore_errors=True)


def download_model(name: str, report: Reporter) -> None:
    """Give the running Ollama a starter, or any other model from its own library."""
    if name not in STARTERS:
        _pull(name, report)
        return
    starter = STARTERS[name]
    report.say(f"Downloading {starter.repository} from Hugging Face ({starter.download_size}).")
    local.cache_folder().mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=local.cache_folder()) as folder:
        _download_starter(starter, Path(folder))
        report.say(f"Importing it into Ollama as {name}.")
        _import_starter(name, starter, Path(folder), report)


def _pull(name: str, report: Reporter) -> None:
    report.say(f"Downloading {name} from Ollama's model library.")
    with connection.connect(timeout=None) as client:
        try:
            for progress in client.pull(name, stream=True):
                report.step(progress.status or "", progress.completed, progress.total)
        except connection.library().ResponseError as error:
            raise Error(
                f"could not download {name}: {describe(error)[:200]}. Check the name and the "
                f"network, or take a starter model: {', '.join(STARTERS)}."
            ) from None


def _download_starter(starter: Starter, folder: Path) -> None:
    try:
        from huggingface_hub import snapshot_download  # optional
    except ImportError:
        raise Error(_NEEDS_EXTRA) from None
    try:
        snapshot_download(starter.repository, local_dir=folder, allow_patterns=_STARTER_FILES)
    except Exception as error:
        raise Error(
            f"could not download {starter.repository}: {describe(error)[:200]}. Check the network."
        ) from None


def _import_starter(name: str, starter: Starter, folder: Path, report: Reporter) -> None:
    # Not the hidden folder in which huggingface_hub keeps its own notes.
    paths = [*folder.glob("[!.]*.*"), *folder.glob("[!.]*/*.json")]
    with connection.connect(timeout=None) as client:
        blobs = {str(path.relative_to(folder)): client.create_blob(path) for path in paths}
        steps = client.create(
            name,
            quantize=starter.quantisation,
            files=blobs,
            template=_CHATML_TEMPLATE if starter.chats else None,
            parameters=_CHATML_PARAMETERS if starter.chats else None,
            stream=True,
        )
        for progress in steps:
            report.step(progress.status or "", progress.completed, progress.total)
