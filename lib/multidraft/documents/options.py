"""How pages are to be read, and where their readings are kept."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeVar

from msgspec import msgpack

from multidraft.log.readings import ReadOnce, read_afresh

T = TypeVar("T")
WhenToOcr = Literal["auto", "always", "never"]
EngineName = Literal["rapidocr", "tesseract"]


def _keep_nothing(data: bytes) -> ReadOnce:
    return read_afresh


def _carry_on() -> None:
    pass


@dataclass(frozen=True)
class ReadOptions:
    """The first four are the `document` reader's options. See docs/reference/documents.md."""

    ocr: WhenToOcr = "auto"
    engine: EngineName | None = None
    language: str = "eng"
    models: Path | None = None
    transcribe: Callable[[bytes], str] | None = None  # reads a PNG, in place of an engine
    readings: Callable[[bytes], ReadOnce] = _keep_nothing
    stop_if_cancelled: Callable[[], None] = _carry_on


def options_of_reader(written: Mapping[str, Any], topology_folder: str) -> ReadOptions:
    """From the keys of a [[perception]] table. Those that are not about pages are passed over."""
    models = written.get("models")
    folder = Path(topology_folder, Path(models).expanduser()) if models else None
    plain = {name: written[name] for name in ("ocr", "engine", "language") if name in written}
    return ReadOptions(**plain, models=folder)


class KeptPages:
    """The readings of one file's pages."""

    def __init__(self, data: bytes, options: ReadOptions) -> None:
        self._once = options.readings(data)
        self._stop_if_cancelled = options.stop_if_cancelled

    def read(self, number: int, method: str | None, read: Callable[[], T], kind: type[T]) -> T:
        """What `read` returns, or returned before. With no `method`, it is not kept."""
        self._stop_if_cancelled()
        if method is None:
            return read()
        kept = self._once(number, method, lambda: msgpack.encode(read()))
        return msgpack.decode(kept, type=kind)
