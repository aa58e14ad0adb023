"""Starting a topology, looking at its processes, and stopping them."""

from collections.abc import Callable, Collection
from contextlib import closing
from pathlib import Path

from multidraft.base.errors import InputError, choices
from multidraft.base.home import Home
from multidraft.runtime.attachment import Attachment
from multidraft.runtime.peers import Peers
from multidraft.runtime.selection import choose_topology, instance_names, model_override
from multidraft.runtime.snapshot import Snapshot
from multidraft.runtime.status import collect
from multidraft.runtime.stopping import quit_all
from multidraft.story.job_identity import load_job
from multidraft.topology import Topology


def topology_for(home: Home, file: Path | None, model: str | None = None) -> Topology:
    """`file`, else the one running in the home, else ./multidraft.toml, else the built-in one.

    A file or a model that disagrees with what is running is an InputError.
    """
    return choose_topology(home, file, model)


def start_detached(home: Home, file: Path | None, model: str | None, only: str | None) -> Topology:
    """Start whatever of a topology is not running, and leave it so. Returns once all are ready."""
    with closing(Attachment(home, file, model, supervise=True, only=only)) as attachment:
        attachment.keep()
        attachment.revive()
        return attachment.topology


def supervise(
    home: Home,
    file: Path | None,
    model: str | None,
    only: str | None,
    *,
    on_ready: Callable[[Topology, Collection[str]], None],
    on_event: Callable[[str], None],
) -> Topology:
    """Be a topology's supervisor, until it is told to quit.

    `on_ready` is given the names of the instances that run here, and `on_event` a line for each
    death and restart.
    """
    # Imported here, so that `status` does not wait for it.
    from multidraft.runtime.supervisor import Supervisor

    topology = load_job(home, file)
    share = instance_names(topology, only)
    names = share or [instance.name for instance in topology.instances]
    supervisor = Supervisor(home, topology, model_override(model), on_event, share)
    supervisor.run(lambda: on_ready(topology, names))
    return topology


def stop(home: Home, name: str | None, *, only_here: bool) -> list[str]:
    """Stop one component, or with no name all, and wait. Returns the names of those stopped."""
    return quit_all(home, name, only_here)


def snapshots(home: Home, name: str | None = None, *, must_exist: bool = True) -> list[Snapshot]:
    """Every component's snapshot, or that of the one with this name."""
    found = collect(home, name)
    if name and must_exist and not found:
        known = [snapshot.name for snapshot in collect(home)]
        fix = choices(name, known) if known else "Nothing is running in this home."
        raise InputError(f'there is no component "{name}". {fix}')
    return found


def running_job(home: Home) -> str | None:
    """The name of the topology that runs on the home's log, if one does."""
    running = Peers(home).running()
    return running.topology.name if running else None


def runs_unattended(home: Home) -> bool:
    """Whether requests go on with no client: an Action runs, and will outlive its clients."""
    peers = Peers(home)
    has_action = any(process.kind == "action" for process in peers.live_processes())
    return has_action and not peers.here.transient.exists()
