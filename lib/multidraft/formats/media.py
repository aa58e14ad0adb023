"""The types of file that are stored as files and left to Perception to read."""

PDF = "application/pdf"
WORD = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"
WORKBOOK = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
MAIL = "message/rfc822"
HTML = "text/html"
XHTML = "application/xhtml+xml"
XML = "text/xml"

IMAGES = frozenset(
    f"image/{name}"
    for name in ("png", "jpeg", "tiff", "webp", "gif", "bmp", "heic", "heif", "avif")
)
# Text with a structure. A reader that does not read files is given it as it is written.
MARKED_UP = frozenset({MAIL, HTML, XHTML, XML})
FILES = frozenset({PDF, WORD, WORKBOOK, *IMAGES, *MARKED_UP})
