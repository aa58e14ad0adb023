"""RapidOCR's three networks: one finds lines, one tells which way up a line is, and one reads it.

They are run here and not through RapidOCR's own pipeline, which turns each line and never the page,
drops the lines that it is unsure of, and downloads what it lacks.
"""

import os
from pathlib import Path
from typing import Any, NamedTuple

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # else ONNX Runtime reports to its maker as it loads

import cv2
import numpy as np
import onnxruntime
import rapidocr
from numpy.typing import NDArray
from rapidocr.ch_ppocr_det.utils import DBPostProcess

from multidraft.base.errors import InputError, describe

Array = NDArray[Any]

BUILT_IN = Path(rapidocr.__file__).parent / "models"
DETECTION_PIXELS = 1_500_000  # time and memory grow with this
DETECTION_SIDE = 736  # a smaller picture is enlarged
DETECTION_STRIDE = 32
MOST_LINES = 5000
LINE_HEIGHT = 48
LONGEST_LINE = 4800
LINE_MARGIN = 16
DIRECTION_WIDTH = 192


class ModelFiles(NamedTuple):
    detection: Path
    direction: Path
    recognition: Path
    alphabet: Path | None  # for a recognition model that does not hold its own

    @classmethod
    def of(cls, folder: Path | None) -> "ModelFiles":
        """The user's own, and the built-in ones for what the folder lacks."""
        if folder and not any(_only(folder, f"*{role}*.onnx") for role in ("rec", "det")):
            raise InputError(
                f"{folder} has no OCR model. Put one there whose name is like *rec*.onnx."
            )
        detection, direction, recognition = (_model(folder, role) for role in ("det", "cls", "rec"))
        return cls(detection, direction, recognition, _only(folder, "*dict*.txt"))


def _model(folder: Path | None, role: str) -> Path:
    pattern = f"*{role}*.onnx"
    # RapidOCR keeps what its other users download beside what it came with.
    built_in = sorted(BUILT_IN.glob(pattern), key=lambda path: path.stat().st_mtime)
    return _only(folder, pattern) or built_in[0]


def _only(folder: Path | None, pattern: str) -> Path | None:
    paths = sorted(folder.glob(pattern)) if folder else []
    if len(paths) > 1:
        raise InputError(f"{folder} has both {paths[0].name} and {paths[1].name}. Keep one there.")
    return paths[0] if paths else None


class Networks:
    """Pictures are arrays of blue, green and red."""

    def __init__(self, files: ModelFiles) -> None:
        self._detection = _load(files.detection)
        self._direction = _load(files.direction)
        self._recognition = _load(files.recognition)
        self._outline = DBPostProcess(0.3, 0.5, MOST_LINES, unclip_ratio=1.6, use_dilation=True)
        characters = self._recognition.get_modelmeta().custom_metadata_map.get("character")
        if not characters and files.alphabet:
            characters = files.alphabet.read_text("utf-8-sig")
        self.alphabet = ["", *(characters or "").splitlines(), " "]  # the first is "no character"
        if self.characters_in(np.zeros((8, 8, 3), np.uint8)).shape[1] != len(self.alphabet):
            raise InputError(
                f"{files.recognition} needs its list of characters. "
                "Put that beside it, in a file whose name is like *dict*.txt."
            )

    def find_lines(self, picture: Array) -> Array:
        """For each, its four corners, clockwise from the top left."""
        height, width = picture.shape[:2]
        enlarged = max(1.0, DETECTION_SIDE / min(height, width))
        scale = min(enlarged, (DETECTION_PIXELS / (height * width)) ** 0.5)
        size = [max(1, round(side * scale / DETECTION_STRIDE)) for side in (width, height)]
        resized = _resize(picture, size[0] * DETECTION_STRIDE, size[1] * DETECTION_STRIDE)
        corners, _ = self._outline(_run(self._detection, _as_input(resized)), (height, width))
        return np.asarray(corners, np.float32).reshape(-1, 4, 2)

    def upside_down(self, line: Array) -> float:
        """The chance that it is."""
        height = line.shape[0]
        start = line[:, : height * DIRECTION_WIDTH // LINE_HEIGHT]
        width = min(DIRECTION_WIDTH, _width_of(start))
        given = _as_input(_resize(start, width, LINE_HEIGHT), DIRECTION_WIDTH - width)
        return float(_run(self._direction, given)[0, 1])

    def characters_in(self, line: Array) -> Array:
        """For each step along the line, the chance of each character of the alphabet."""
        width = _width_of(line)
        given = _as_input(_resize(line, width, LINE_HEIGHT), LINE_MARGIN)
        chances: Array = _run(self._recognition, given)[0]
        return chances[: max(1, round(len(chances) * width / (width + LINE_MARGIN)))]


def _width_of(line: Array) -> int:
    height, width = line.shape[:2]
    return int(min(LONGEST_LINE, max(LINE_MARGIN, width * LINE_HEIGHT // height)))


def _resize(picture: Array, width: int, height: int) -> Array:
    is_shrunk = height < picture.shape[0]
    method = cv2.INTER_AREA if is_shrunk else cv2.INTER_LINEAR
    return cv2.resize(picture, (width, height), interpolation=method)


def _as_input(picture: Array, padding: int = 0) -> Array:
    levels = picture.astype(np.float32).transpose(2, 0, 1) / 127.5 - 1
    return np.pad(levels, ((0, 0), (0, 0), (0, padding)))[np.newaxis]


def _load(path: Path) -> Any:
    settings = onnxruntime.SessionOptions()
    settings.log_severity_level = 4
    settings.enable_cpu_mem_arena = False  # it would hold the largest page's memory for good
    settings.add_session_config_entry("session.intra_op.allow_spinning", "0")
    threads = os.environ.get("OMP_NUM_THREADS", "")
    settings.intra_op_num_threads = int(threads) if threads.isdecimal() else os.cpu_count() or 1
    try:
        return onnxruntime.InferenceSession(path, settings, providers=["CPUExecutionProvider"])
    except Exception as error:  # its errors share no base
        raise InputError(
            f"{path} cannot be loaded as an ONNX model ({describe(error)[:200]}). Copy it again."
        ) from None


def _run(network: Any, given: Array) -> Array:
    output: Array = network.run(None, {network.get_inputs()[0].name: given})[0]
    return output


def cut_out(picture: Array, outline: Array) -> Array:
    """What is within four corners, as a level strip with the first of them at its top left."""
    width, height = (max(1, round(float(np.linalg.norm(outline[i] - outline[0])))) for i in (1, 3))
    strip = np.array([[0, 0], [width, 0], [width, height], [0, height]], np.float32)
    mapping = cv2.getPerspectiveTransform(np.ascontiguousarray(outline), strip)
    return cv2.warpPerspective(
        picture, mapping, (width, height), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE
    )
