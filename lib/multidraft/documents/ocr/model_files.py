"""Telling one set of model files from another."""

import hashlib
from collections.abc import Iterable
from functools import cache
from pathlib import Path


def fingerprint(paths: Iterable[Path]) -> str:
    """Of their content, so that it is the same on every machine."""
    digests = b"".join(_digest(path, path.stat().st_mtime_ns) for path in paths)
    return hashlib.sha256(digests).hexdigest()[:16]


@cache
def _digest(path: Path, modified: int) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()
