"""The runbook's tools and its check. Each tool runs in the workspace."""

import gzip
import json
import os
import signal
import subprocess
import sys
import time
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

import multidraft


def _archive_of(log: Path, key: str) -> Path:
    return Path("archive", f"{log.name}.{key[:8]}.gz")


def archive(paths: list[Path], idempotency_key: str) -> list[Path]:
    """Compress these logs into archive/, and remove them."""
    Path("archive").mkdir(exist_ok=True)
    for log in paths:
        target = _archive_of(log, idempotency_key)
        if not target.exists():
            part = target.with_suffix(".part")
            part.write_bytes(gzip.compress(log.read_bytes()))
            part.replace(target)
        log.unlink(missing_ok=True)
    return [_archive_of(log, idempotency_key) for log in paths]


def is_archived(paths: list[Path], idempotency_key: str) -> bool:
    """False is safe for work half done too, since `archive` skips what it has made."""
    return all(_archive_of(log, idempotency_key).exists() and not log.exists() for log in paths)


def health(workspace: Path = Path()) -> dict[str, Any]:
    """What the service says of itself."""
    try:
        port = json.loads((workspace / "service.json").read_text())["port"]
        connection = HTTPConnection("127.0.0.1", port, timeout=2)
        connection.request("GET", "/")
        return dict(json.load(connection.getresponse()))
    except (OSError, ValueError):
        return {"status": "down"}


def stop() -> None:
    if pid := health().get("pid"):  # from the service itself, so it is no stale number
        os.kill(pid, signal.SIGTERM)


def restart(idempotency_key: str) -> str:
    """Stop the service if it runs, start it, and wait until it answers."""
    stop()
    command = [sys.executable, str(Path(__file__).with_name("service.py")), idempotency_key]
    with open("service.out", "ab") as output:
        # In a session of its own: all else that a tool starts ends with the tool.
        service = subprocess.Popen(command, stdout=output, stderr=output, start_new_session=True)
    while not _answers_to(idempotency_key):
        if service.poll() is not None:
            raise RuntimeError("the service ended at once. See service.out")
        time.sleep(0.05)
    return "started"


def _answers_to(key: str) -> bool:
    return health().get("key") == key


def was_restarted(idempotency_key: str) -> bool:
    """The service repeats the key that it was started with. One that is just starting gets time."""
    give_up = time.monotonic() + 2
    while not _answers_to(idempotency_key) and time.monotonic() < give_up:
        time.sleep(0.05)
    return _answers_to(idempotency_key)


def all_is_well(answer: Any, request: multidraft.Request) -> bool | multidraft.Reject:
    """Looks at the folder and the service, not at what the steps reported."""
    assert request.workspace
    logs = (request.workspace / "logs").glob("*.log")
    large = [log.name for log in logs if log.stat().st_size > answer["over"]]
    if large:
        return multidraft.Reject(f"{', '.join(large)} is still there")
    if health(request.workspace)["status"] != "ok":
        return multidraft.Reject("the service is down")
    return True
