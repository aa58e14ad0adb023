"""An export that opens the home itself, so that a server can have another process write it."""

from pathlib import Path

from multidraft.app.bounding.settling import settle
from multidraft.app.request_store import RequestStore
from multidraft.app.rows import export
from multidraft.app.rows.row import RowFilter
from multidraft.base.home import Home
from multidraft.topology import Topology


def save_rows(
    home: Home,
    topology: Topology,
    wanted: RowFilter,
    settled_only: bool,
    path: Path,
    form: export.Format,
) -> None:
    with RequestStore(home) as store:
        settle(store, topology.name, topology.accept)
        rows = export.Export(
            store, topology.name, settled_only=settled_only, iso_dates=True, wanted=wanted
        )
        export.save(rows, [topology.task], path, form)
