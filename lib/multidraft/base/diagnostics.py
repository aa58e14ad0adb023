"""Sets up `logging` in our own processes. A program that imports multidraft sets up its own."""

import logging
import os

from multidraft.base.errors import InputError, choices

LEVEL_VARIABLE = "MULTIDRAFT_LOG_LEVEL"
OFF = logging.CRITICAL + 1
LEVELS = {
    "debug": logging.DEBUG,
    "info": logging.INFO,
    "warning": logging.WARNING,
    "error": logging.ERROR,
    "off": OFF,
}


def configure(default_level: int = OFF) -> None:
    """Send multidraft's diagnostics to standard error, from MULTIDRAFT_LOG_LEVEL upwards.

    A command shows none unless the variable is set. A process whose standard error is an output
    file passes a `default_level`. The root logger is left to the user's own code.
    """
    level = _chosen_level(default_level)
    handler = logging.StreamHandler()
    handler.setFormatter(
        logging.Formatter("%(asctime)s %(levelname)s %(name)s: %(message)s", "%Y-%m-%d %H:%M:%S")
    )
    logger = logging.getLogger("multidraft")
    logger.handlers = [handler]
    logger.propagate = False
    logger.setLevel(level)


def _chosen_level(default_level: int) -> int:
    given = os.environ.get(LEVEL_VARIABLE, "").strip()
    if not given:
        return default_level
    name = given.lower()
    if name not in LEVELS:
        raise InputError(
            f'{LEVEL_VARIABLE} is "{given}", which is no level. {choices(name, LEVELS)}'
        )
    return LEVELS[name]
