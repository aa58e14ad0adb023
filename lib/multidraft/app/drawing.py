"""A stored file's pages as pictures. Only the process that draws them loads the libraries."""

import importlib

from multidraft.app.reviewing.sheets import Picture


def load() -> None:
    importlib.import_module("multidraft.documents.pictures")


def count_pages(data: bytes, name: str) -> int:
    from multidraft.documents import pictures

    return pictures.count_pages(data, name)


def as_jpeg(data: bytes, name: str, picture: Picture, width: int) -> bytes:
    from multidraft.documents import pictures

    return pictures.page_as_jpeg(data, name, picture.part, picture.number, picture.turned, width)
