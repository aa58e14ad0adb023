"""The pages of a PDF or an image."""

from multidraft.documents.images import read_image
from multidraft.documents.options import ReadOptions
from multidraft.documents.pdf import read_pdf
from multidraft.formats.document import Document


def read_file(data: bytes, name: str, media: str, options: ReadOptions) -> Document:
    read = read_pdf if media == "application/pdf" else read_image
    return read(data, name, options)
