"""Checking that each file that a request names is in the log, as it was given."""

from collections.abc import Iterator

from multidraft.base.errors import DamagedFile
from multidraft.formats import records as r
from multidraft.log import Log, Row


class FileCheck:
    """Holds one file at a time, and reads none twice for the same input."""

    def __init__(self, log: Log) -> None:
        self._log = log
        self._sound: set[tuple[r.StoredFile, str]] = set()

    def findings(self, submission: Row[r.Submitted]) -> Iterator[r.Flagged]:
        request = submission.request or submission.id
        problem = self._problem_with(submission.record)
        if problem and not self._log.count(request, r.Pruned):  # as it may be since it was read
            yield r.Flagged("file", request, problem)

    def _problem_with(self, given: r.Submitted) -> str | None:
        if given.file is None:
            return None
        checked = (given.file, r.content_hash(given.text, None))
        if checked in self._sound:
            return None
        try:
            data = self._log.file(given.file.hash)
        except DamagedFile as error:
            return f"{given.name}: {error}" if given.name else str(error)
        if r.content_hash(given.text, data) != given.content:
            return "its text and its file are not the input whose hash it has"
        self._sound.add(checked)
        return None
