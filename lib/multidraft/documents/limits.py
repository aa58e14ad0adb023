"""How far a file that holds others is opened. A small file can unpack to a vast one."""

import io
import zipfile

from multidraft.base.errors import InputError

MOST_UNPACKED_BYTES = 100_000_000  # of a .docx or an .xlsx
MOST_MEMBERS = 10_000  # likewise
MOST_CELLS = 2_000_000  # of a workbook, counting the empty ones before a row's last
MOST_PARTS = 200  # of a mail, with those of the mails attached to it
DEEPEST_MAIL = 5  # mails attached to mails


class OverLimit(InputError):
    """The whole file is refused, even if it is only an attachment that is over the limit."""


def open_archive(data: bytes, name: str) -> zipfile.ZipFile:
    """The sizes that it declares can be trusted, since zipfile unpacks no more than those."""
    archive = zipfile.ZipFile(io.BytesIO(data))
    members = archive.infolist()
    if len(members) > MOST_MEMBERS:
        raise OverLimit(f"{name} holds over {MOST_MEMBERS:,} files. Split it.")
    if sum(member.file_size for member in members) > MOST_UNPACKED_BYTES:
        raise OverLimit(f"{name} unpacks to over {MOST_UNPACKED_BYTES:,} bytes. Split it.")
    return archive
