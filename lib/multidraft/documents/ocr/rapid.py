"""OCR by RapidOCR's models, which need no system package."""

from functools import lru_cache
from pathlib import Path
from statistics import fmean

import numpy as np
from PIL import Image

from multidraft.documents.ocr.decoding import words_in
from multidraft.documents.ocr.model_files import fingerprint
from multidraft.documents.ocr.networks import Array, ModelFiles, Networks, cut_out
from multidraft.documents.reading_order import Size, as_page, in_lines, turn_size
from multidraft.formats.document import Box, Document, Word

NAME = "rapidocr"
REVISION = 1  # raise it when a page is read differently, so that kept readings are not used
ELONGATED = 2.0  # a line this many times as long as it is thick shows which way it runs
SAMPLED_LINES = 12
CLEARLY = 0.15  # a mean chance of being upside down that is this near to 0 or 1 settles it
NOISE = 0.3  # a line none of whose words scores this is a smudge


class Rapid:
    def __init__(self, models: Path | None) -> None:
        self._files = ModelFiles.of(models)
        self.method = f"{NAME} r{REVISION} {fingerprint(filter(None, self._files))}"

    def read(self, picture: Image.Image) -> Document:
        networks = _networks(self._files, self.method)
        sheet = _Sheet(networks, np.ascontiguousarray(np.asarray(picture)[:, :, ::-1]))
        outlines = networks.find_lines(sheet.pixels)
        degrees = sheet.turn_needed(outlines)
        level = []
        upended = []
        for outline in _turned(outlines, degrees):
            if _thickness(outline) > ELONGATED * _length(outline):
                upended.append(sheet.read_upended(outline, degrees))
            else:
                level.append((outline, sheet.read(outline, degrees)))
        slope = _slope([_upright(outline, sheet.size, degrees) for outline, _ in level])
        lines = in_lines((words for _, words in level), slope)
        return as_page(lines + upended, NAME, turn_size(sheet.size, degrees), degrees)


@lru_cache(maxsize=2)
def _networks(files: ModelFiles, method: str) -> Networks:
    """`method` changes with the files' content."""
    return Networks(files)


class _Sheet:
    """An outline is four corners in the picture as it came, from the top left of its text."""

    def __init__(self, networks: Networks, pixels: Array) -> None:
        self._networks = networks
        self.pixels = pixels
        self.size: Size = (pixels.shape[1], pixels.shape[0])

    def turn_needed(self, outlines: Array) -> int:
        """In degrees clockwise."""
        across = sum(_length(line) for line in outlines if _is_elongated(line))
        down = sum(_length(line) for line in _turned(outlines, 90) if _is_elongated(line))
        degrees = 90 if down > across else 0
        longest = sorted(_turned(outlines, degrees), key=_length, reverse=True)[:SAMPLED_LINES]
        return degrees + 180 if longest and self._are_upside_down(longest) else degrees

    def _are_upside_down(self, outlines: list[Array]) -> bool:
        lines = [cut_out(self.pixels, outline) for outline in outlines]
        chance = fmean(map(self._networks.upside_down, lines))
        if len(lines) > 3 and min(chance, 1 - chance) < CLEARLY:
            return chance > 0.5
        as_they_are = sum(map(self._legibility, lines[:3]))
        return sum(self._legibility(line[::-1, ::-1]) for line in lines[:3]) > as_they_are

    def _legibility(self, line: Array) -> float:
        words = words_in(self._networks.characters_in(line), self._networks.alphabet)
        return sum(len(word.text) * word.score for word in words)

    def read_upended(self, outline: Array, degrees: int) -> list[Word]:
        """A line that runs up or down the upright page, as in a margin."""
        outline = _turned(outline, 90)
        if self._are_upside_down([outline]):
            outline = _turned(outline, 180)
        return self.read(outline, degrees)

    def read(self, outline: Array, degrees: int) -> list[Word]:
        """The boxes are those on the page once it is turned by so many degrees."""
        chances = self._networks.characters_in(cut_out(self.pixels, outline))
        words = words_in(chances, self._networks.alphabet)
        if all(word.score < NOISE and len(word.text) < 3 for word in words):
            return []
        upright = _upright(outline, self.size, degrees)
        return [Word(word.text, _part(upright, word.start, word.end), word.score) for word in words]


def _length(outline: Array) -> float:
    return float(np.linalg.norm(outline[1] - outline[0]))


def _thickness(outline: Array) -> float:
    return float(np.linalg.norm(outline[3] - outline[0]))


def _is_elongated(outline: Array) -> bool:
    return _length(outline) > ELONGATED * _thickness(outline)


def _turned(outlines: Array, degrees: int) -> Array:
    """The same corners, from the one that is top left once the page is turned clockwise."""
    return np.roll(outlines, degrees // 90, axis=-2)


def _upright(outline: Array, size: Size, degrees: int) -> Array:
    """Where the corners are once the page is turned clockwise."""
    for _ in range(degrees // 90):
        outline = np.stack([size[1] - outline[:, 1], outline[:, 0]], axis=1)
        size = turn_size(size, 90)
    return outline


def _part(outline: Array, start: float, end: float) -> Box:
    """Around the stretch of a line between these shares of its length."""
    edges = outline[[1, 2]] - outline[[0, 3]]
    corners = np.concatenate([outline[[0, 3]] + share * edges for share in (start, end)])
    return Box(*corners.min(axis=0).tolist(), *corners.max(axis=0).tolist())


def _slope(outlines: list[Array]) -> float:
    """The median, in which a line counts by its length, since a short one shows little."""
    edges = np.array([line[1] - line[0] for line in outlines if _is_elongated(line)])
    if not len(edges):
        return 0.0
    slopes = edges[:, 1] / np.maximum(edges[:, 0], 1)
    weights = edges[:, 0] ** 2 + 1
    return float(np.quantile(slopes, 0.5, weights=weights, method="inverted_cdf"))
