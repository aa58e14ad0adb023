"""Options that several commands share."""

from pathlib import Path

import click

from multidraft.home import Home
from multidraft.records import OUTCOMES

BELOW_THE_BAR = 3

home = click.option(
    "--home",
    metavar="DIR",
    callback=lambda _context, _option, value: Home.find(value),
    help="The folder with the log. Default: MULTIDRAFT_HOME, else ./.multidraft.",
)
topology = click.option(
    "-t",
    "--topology",
    "topology_file",
    type=Path,
    metavar="FILE",
    help="Default: the one running, else ./multidraft.toml, else the built-in one.",
)
model = click.option(
    "--model", metavar="NAME", help="Replaces the topology's default. Also MULTIDRAFT_MODEL."
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
require = click.option(
    "--require",
    type=click.Choice(OUTCOMES),
    help="Exit with 3 if an outcome is weaker than this.",
)
min_confidence = click.option(
    "--min-confidence",
    type=click.FloatRange(0, 1),
    help="Exit with 3 if a confidence is lower, or not yet earned.",
)
