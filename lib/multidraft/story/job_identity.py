"""Which job a topology file belongs to, and where that job's files are now.

A job is known by its name. By default that is the name of its folder, which a user may change.
The job then keeps the name under which it first ran, and with it its rows, memory and records.
"""

from contextlib import closing, suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from multidraft.base.errors import InputError
from multidraft.base.home import Home, StrPath
from multidraft.formats import records as r
from multidraft.log import Log, open_log, scan
from multidraft.story.story import Story, declared_at
from multidraft.topology import Topology, load, load_default

JOB_FILE = "multidraft.toml"  # the one file whose job is named after its folder


class DeclaredTopologies:
    """The topologies that have run on a log."""

    def __init__(self, log: Log) -> None:
        self._log = log
        self._by_row: dict[str, Topology] = {}

    def at(self, row_id: str) -> Topology:
        """The topology that a row of the topic `topology` declared."""
        if row_id not in self._by_row:
            self._by_row[row_id] = declared_at(self._log, row_id)
        return self._by_row[row_id]

    def of(self, story: Story) -> Topology:
        """The topology that the request's last round was opened under."""
        opening = story.round.opening
        if opening is None or opening.cause is None:
            raise InputError(f"request {story.id} has not been worked on. Wait for its result.")
        return self.at(opening.cause).for_request(story.submitted)

    def by_job(self) -> dict[str, list[Topology]]:
        """Each job's topologies, oldest first."""
        jobs: dict[str, list[Topology]] = {}
        for row in scan(self._log, r.TOPOLOGY):
            topology = msgspec.convert(row.record.topology, Topology)
            jobs.setdefault(topology.name, []).append(topology)
        return jobs

    def earlier_folders(self, topology: Topology) -> list[str]:
        """The other folders in which this job has run, the latest first."""
        folders = [earlier.folder for earlier in reversed(self.by_job().get(topology.name, []))]
        return [folder for folder in dict.fromkeys(folders) if folder != topology.folder]


def load_job(home: Home, file: StrPath | None) -> Topology:
    """The topology in `file`, or else the default one, with the name that its job has in `home`."""
    topology = load(Path(file)) if file else load_default()
    if not _is_named_after_its_folder(topology) or not home.has_log():
        return topology
    if not Path(topology.folder, JOB_FILE).is_file():
        return topology
    with closing(open_log(home)) as log:
        jobs = DeclaredTopologies(log).by_job()
    if topology.name in jobs:
        return topology
    earlier = [name for name, history in jobs.items() if _became(history, topology, home)]
    if len(earlier) != 1:
        return topology
    return replace(topology, name=earlier[0])


def folder_now(job: str, home: Home, declared: DeclaredTopologies) -> Path:
    """The folder that has the job's modules today, though it may have moved since it last ran."""
    if _file_in(home.path.parent, job, home):
        return home.path.parent
    last_folder = Path(declared.by_job()[job][-1].folder)
    if not last_folder.is_dir() and _file_in(Path.cwd(), job, home):
        return Path.cwd()
    return last_folder


def file_now(job: str, home: Home, declared: DeclaredTopologies) -> Path | None:
    """The job's topology file, if it can be found."""
    return _file_in(folder_now(job, home, declared), job, home)


def _file_in(folder: Path, job: str, home: Home) -> Path | None:
    for file in sorted(folder.glob("*.toml"), key=lambda file: (file.name != JOB_FILE, file)):
        with suppress(InputError):  # it need not be a topology
            if load_job(home, file).name == job:
                return file
    return None


def _is_named_after_its_folder(topology: Topology) -> bool:
    return topology.name == Path(topology.folder).name


def _became(history: list[Topology], topology: Topology, home: Home) -> bool:
    """Whether the job that ran as `history` is the one that is now in the topology's folder."""
    if not any(map(_is_named_after_its_folder, history)):
        return False
    last = history[-1]
    if last.folder == topology.folder:
        return True
    has_left = not Path(last.folder, JOB_FILE).exists()
    if home.path.is_relative_to(topology.folder):
        # The home came along. A folder that was copied still has a home of its own.
        old_home = Path(last.folder, home.path.relative_to(topology.folder))
        return has_left or old_home.exists()
    # A home that is elsewhere may serve many jobs, so the file must be the same too.
    return has_left and _as_written(last) == _as_written(topology)


def _as_written(topology: Topology) -> str:
    """A hash that leaves out what the folder and --model decide."""
    return replace(topology, name="job", model=None).portable
