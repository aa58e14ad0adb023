"""Packing and unpacking the homes of releases that are kept in tests/released."""

import tarfile
from pathlib import Path

RUN_STATE = {"run", "output", "__pycache__"}


def pack(folder, file):
    def without_run_state(member):
        return member if RUN_STATE.isdisjoint(Path(member.name).parts) else None

    with tarfile.open(file, "w:xz") as archive:
        archive.add(folder, ".", filter=without_run_state)


def extract(file, folder):
    with tarfile.open(file) as archive:
        # Python has filters from 3.11.4, and Debian 12 has 3.11.2.
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(folder)
