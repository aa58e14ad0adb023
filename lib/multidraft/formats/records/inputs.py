"""What clients write, on `input`."""

import hashlib
from typing import Any

from msgspec.structs import replace

from multidraft.formats.records.base import Outcome, Part, Record


def content_hash(text: str, data: bytes | None) -> str:
    """Equal for two inputs only if they have the very same text and file."""
    content = hashlib.sha256(text.encode() + b"\0")
    content.update(data or b"")
    return content.hexdigest()


def file_hash(data: bytes) -> str:
    """What a file is stored under."""
    return hashlib.sha256(data).hexdigest()


class StoredFile(Part, frozen=True):
    """Names a file that the log keeps outside its rows (rule 19)."""

    hash: str
    size: int
    content: str  # the `content_hash` of the file and the text that it came with

    @classmethod
    def of(cls, text: str, data: bytes) -> "StoredFile":
        return cls(file_hash(data), len(data), content_hash(text, data))


class Submitted(Record, frozen=True):
    """The first row of a request: its input and its terms.

    Appending it stores the bytes in `data`, and the row gets a StoredFile in their place. To ask
    about the same input again, pass on that `data` with the same `text`, and nothing is copied.
    """

    kind = "submitted"
    version = 2
    text: str
    job: str  # the name of the topology that is to answer
    to: str | None = None
    batch: bool = False
    row: str | None = None  # a batch row's id within its origin
    origin: str | None = None  # the file or folder that a batch row came from
    require: Outcome | None = None
    min_confidence: float | None = None
    name: str | None = None
    media: str | None = None
    data: bytes | StoredFile | None = None
    plan: dict[str, Any] | None = None  # a written plan, which is carried out in place of drafting
    plan_only: bool = False
    read_only: bool = False
    via: str | None = None  # a way in by which its text may be anyone's, as a document's is
    instruction: str | None = None  # added to the task's
    schema: dict[str, Any] | None = None  # for a task that has none
    history: tuple[tuple[str, str], ...] = ()  # earlier turns that came with it
    conversation: str | None = None
    recipe: str | None = None
    family: str | None = None
    retry_of: str | None = None
    retries: int = 0
    made: tuple[str, ...] = ()  # the bindings of the writes that earlier tries began
    pruned: str | None = None  # in what `prune` leaves of it: the input's hash
    origin_inode: str | None = None  # helps to tell a renamed origin from a new one
    redraft_of: tuple[str, ...] = ()  # the row's requests from before it learned more, newest first
    taught: bool = False  # its answer is known and comes as feedback, so it is only read
    user: str | None = None  # who gave it. Nobody gave a redraft
    columns: dict[str, Any] = {}  # the other cells of its line of a table, for the export
    delivers: int | None = None  # the offset of the settlement that its plan delivers. It is no row

    @property
    def content(self) -> str:
        """The input's hash."""
        if isinstance(self.data, StoredFile):
            return self.data.content
        return self.pruned or content_hash(self.text, self.data)

    @property
    def file(self) -> StoredFile | None:
        """The file that a row of the log names."""
        return self.data if isinstance(self.data, StoredFile) else None

    def as_stored(self) -> "Submitted":
        """What the log holds once this has been appended."""
        if isinstance(self.data, bytes):
            return replace(self, data=StoredFile.of(self.text, self.data))
        return self


class ColumnsChanged(Record, frozen=True):
    """A later batch found the same text with other cells beside it."""

    kind = "columns_changed"
    columns: dict[str, Any]


class Pruned(Record, frozen=True):
    """The request's bodies were removed. `given` is read in place of its submitted row's."""

    kind = "pruned"
    given: Submitted


class Cancelled(Record, frozen=True):
    """The request was withdrawn before it had a reply."""

    kind = "cancelled"
    user: str | None = None


class Feedback(Record, frozen=True):
    """The right answer and its comparison key. With no key, only that the winner was wrong."""

    kind = "feedback"
    via: str
    answer: Any = None
    key: str | None = None
    user: str | None = None
    dismissed: bool = False  # the input has no right answer, and is to leave the job


class Entered(Record, frozen=True):
    """Feedback on a row that could not be read, and so has no request."""

    kind = "entered"
    job: str
    origin: str
    row: str
    feedback: Feedback


class Retracted(Record, frozen=True):
    """Takes back the feedback that is this row's cause. Whatever held before it holds again."""

    kind = "retracted"
    via: str
    user: str | None = None


class Responded(Record, frozen=True):
    """The operator's reply to the question that is this row's cause."""

    kind = "responded"
    value: Any
    via: str
    user: str | None = None


class Told(Record, frozen=True):
    """A fact from the user."""

    kind = "told"
    job: str
    name: str
    value: Any
    user: str | None = None


class Forgotten(Record, frozen=True):
    """Takes this row's request out of memory; or, with a `fact`, all that was known of that."""

    kind = "forgotten"
    job: str
    fact: str | None = None
    user: str | None = None


class Unreadable(Record, frozen=True):
    """The rows of a batch's input that cannot be read, each with why. It replaces the last list."""

    kind = "unreadable"
    job: str
    origin: str
    rows: dict[str, str] = {}
    columns: dict[str, dict[str, Any]] = {}  # by row: the other cells of its line, if it has one


class Moved(Record, frozen=True):
    """A batch's input is now at another path. The rows that it had there are its rows here."""

    kind = "moved"
    job: str
    old_origin: str
    origin: str
