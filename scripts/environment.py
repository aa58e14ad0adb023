"""Makes .venv from requirements.lock for the scripts beside this file. Standard library only."""

import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
PYTHON = VENV / "bin" / "python"
EVERY_EXTRA = ("dev", "test", "setup", "ocr", "otel", "postgres")


def _run(*command: object) -> None:
    if subprocess.run([str(part) for part in command], cwd=ROOT, stdout=sys.stderr).returncode:
        sys.exit("error: the packages could not be installed. The cause is above.")


def prepare(*extras: str) -> None:
    """Install multidraft with these extras, unless that is done already."""
    if sys.version_info[:2] < (3, 11):  # noqa: UP036
        sys.exit("error: multidraft needs Python 3.11 or later. Run this with a newer python3.")
    inputs = b"".join(
        (ROOT / name).read_bytes() for name in ("pyproject.toml", "requirements.lock")
    )
    state = hashlib.sha256(inputs + bytes(ROOT)).hexdigest()[:16]
    stamps = [VENV / f".installed-{state}-{extra}" for extra in ("core", *extras)]
    if PYTHON.exists() and all(stamp.exists() for stamp in stamps):
        return
    print(f"Downloading multidraft's Python packages into {VENV}", file=sys.stderr)
    wanted = ("-c", "requirements.lock", "-e", f".[{','.join(extras)}]" if extras else ".")
    if uv := shutil.which("uv"):
        if not PYTHON.exists():
            _run(uv, "venv", "--quiet", "--allow-existing", "--python", sys.executable, VENV)
        _run(uv, "pip", "install", "--compile-bytecode", "--python", PYTHON, *wanted)
    else:
        if not (VENV / "bin" / "pip").exists():
            _run(sys.executable, "-m", "venv", VENV)
        _run(PYTHON, "-m", "pip", "install", "--quiet", *wanted)
    _run(PYTHON, "-m", "compileall", "-q", "lib", "components")
    for stamp in stamps:
        stamp.touch()


def become(*arguments: str) -> None:
    """Replace this process with the environment's Python."""
    os.execv(PYTHON, [str(PYTHON), *arguments])
