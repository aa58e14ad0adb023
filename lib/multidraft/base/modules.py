"""Importing a module that a topology names. A tool's process needs this and little else."""

import importlib
import importlib.util
import sys
from pathlib import Path
from types import ModuleType

from multidraft.base.values import digest


def load_module(name: str, folder: Path) -> ModuleType:
    """The module in `folder`/`name`.py, or else the installed module of that name."""
    if str(folder) not in sys.path:
        sys.path.append(str(folder))  # last, so that a user's random.py shadows nothing
    file = folder / f"{name}.py"
    # It keeps its own name if it can, since a spawned `multiprocessing` worker imports it by name.
    if not file.is_file() or _import_finds(name, file):
        return importlib.import_module(name)
    # The name is another module's: two topologies in one program may each have a mine.py.
    return _load_as(f"{name}_{digest(str(file), 8)}", file)


def _import_finds(name: str, file: Path) -> bool:
    try:
        spec = importlib.util.find_spec(name)
    except (ImportError, ValueError):
        return False
    return spec is not None and spec.origin == str(file)


def _load_as(name: str, file: Path) -> ModuleType:
    if name in sys.modules:
        return sys.modules[name]
    spec = importlib.util.spec_from_file_location(name, file)
    if spec is None or spec.loader is None:
        raise ImportError(f"{file} cannot be loaded")
    module = importlib.util.module_from_spec(spec)
    sys.modules[name] = module
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[name]
        raise
    return module
