"""Importing a module that a topology names. A tool's process needs this and little else."""

import importlib
import importlib.util
import sys
from pathlib import Path
from types import ModuleType

from multidraft.base.values import digest


def load_module(name: str, folder: Path) -> ModuleType:
    if str(folder) not in sys.path:
        sys.path.append(str(folder))  # last, so that a user's random.py shadows nothing
    file = folder / f"{name}.py"
    if not file.is_file():
        return importlib.import_module(name)
    # Named after its path: two topologies in one program may each have a mine.py.
    unique = f"{name}_{digest(str(file), 8)}"
    if unique not in sys.modules:
        spec = importlib.util.spec_from_file_location(unique, file)
        if spec is None or spec.loader is None:
            raise ImportError(f"{file} cannot be loaded")
        sys.modules[unique] = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(sys.modules[unique])
        except BaseException:
            del sys.modules[unique]
            raise
    return sys.modules[unique]
