"""What is said when OCR is not installed."""

from multidraft.base.errors import InputError

INSTALL = 'In the checkout, run: pip install ".[ocr]"'


class NoEngine(InputError):
    """The OCR engine that a page needs is not installed."""
