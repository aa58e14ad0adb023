"""Which topology, model and instances a command means, given what is running already."""

import os

from multidraft.base.errors import InputError, choices
from multidraft.base.home import Home, StrPath
from multidraft.runtime.peers import Peers
from multidraft.runtime.registry import SUPERVISOR, Registry, Running
from multidraft.story.job_identity import load_job
from multidraft.topology import Topology


def model_override(model: str | None) -> str | None:
    """The model that replaces the topology's default: the one given, else MULTIDRAFT_MODEL."""
    return model or os.environ.get("MULTIDRAFT_MODEL") or None


def choose_topology(home: Home, file: StrPath | None, model: str | None) -> Topology:
    """`file`, else the one running in the home, else ./multidraft.toml, else the built-in one."""
    written = load_job(home, file) if file else None
    model = model_override(model)
    if running := Peers(home).running():
        return matching_topology(home, running, written, model)
    return (written or load_job(home, None)).with_model(model)


def matching_topology(
    home: Home, running: Running, written: Topology | None, model: str | None
) -> Topology:
    """The running topology. Raises if the caller named another, or another model."""
    topology = running.topology
    is_here = Registry(home).alive(SUPERVISOR)
    local_copy = None if is_here else _local_copy(home, running, written)
    if local_copy:
        topology = local_copy.with_model(topology.model)
    elif written and written.digest != running.written:
        other = f'a different topology, "{topology.name}" as it was when started,'
        raise _is_running(other, home, is_here)
    if model and model != topology.model:
        other = f'"{topology.name}" with the model {topology.model or "unset"}, not {model},'
        raise _is_running(other, home, is_here)
    return topology


def _local_copy(home: Home, running: Running, written: Topology | None) -> Topology | None:
    """This machine's copy of another host's topology. Its files may be in another folder."""
    try:
        local = written or load_job(home, None)
    except InputError:
        return None
    return local if local.portable == running.portable else None


def _is_running(what: str, home: Home, is_here: bool) -> InputError:
    where = f"in {home.path}" if is_here else "on another host"
    way_out = "use another log" if home.store else "use --home"
    return InputError(f"{what} is running {where}. Stop it with `multidraft quit`, or {way_out}.")


def instance_names(topology: Topology, only: str | None) -> tuple[str, ...]:
    """The instances that `--only` names, as in "action,reason_plan_2". Empty means all."""
    if only is None:
        return ()
    wanted = [word.strip() for word in only.split(",")]
    names = [instance.name for instance in topology.instances]
    kinds = [instance.kind for instance in topology.instances]
    unknown = [word for word in wanted if word not in names and word not in kinds]
    if unknown:
        fix = choices(unknown[0], names, kinds)
        raise InputError(f'the topology has no instance "{unknown[0]}". {fix}')
    return tuple(
        instance.name
        for instance in topology.instances
        if instance.name in wanted or instance.kind in wanted
    )
