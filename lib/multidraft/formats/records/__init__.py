"""The typed bodies of the log's rows. These are the stored format: see docs/reference/log.md.

A field may be added with a default. Any other change needs a new `version` and a migration.
"""

# ruff: noqa: F403
from multidraft.formats.records import base
from multidraft.formats.records.audits import *
from multidraft.formats.records.base import *
from multidraft.formats.records.faculties import *
from multidraft.formats.records.inputs import *
from multidraft.formats.records.learning import *
from multidraft.formats.records.people import *
from multidraft.formats.records.plans import *
from multidraft.formats.records.rounds import *
from multidraft.formats.records.settlements import *

KINDS: dict[str, type[base.Record]] = {
    record.kind: record for record in base.Record.__subclasses__() if record is not base.Gone
}
