"""What is said when OCR is not installed."""

from multidraft.base.errors import InputError, install_extra

INSTALL = install_extra("ocr")


class NoEngine(InputError):
    """The OCR engine that a page needs is not installed."""
