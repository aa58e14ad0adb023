"""Dates, amounts, numbers and identifiers: reading one, and finding all that a document prints.

`read_date` and `read_number` take a value on its own. A `Source` takes a whole document, whose own
conventions come before the task's. docs/reference/values.md has the forms and the rules.
"""

from multidraft.formats.values.amounts import as_json_number, read_number
from multidraft.formats.values.conventions import Conventions, check_locale
from multidraft.formats.values.dates import read_date
from multidraft.formats.values.found import Found, Kind
from multidraft.formats.values.source import Source, source_of
from multidraft.formats.values.texts import bare_identifier, letters_and_digits, plain_text

__all__ = [
    "Conventions",
    "Found",
    "Kind",
    "Source",
    "as_json_number",
    "bare_identifier",
    "check_locale",
    "letters_and_digits",
    "plain_text",
    "read_date",
    "read_number",
    "source_of",
]
