"""Fills scratch/ with two large logs and a small one. With "stop", stops the service."""

import os
import sys
from pathlib import Path

import mine

logs = Path(__file__).parent / "scratch" / "logs"
logs.mkdir(parents=True, exist_ok=True)
os.chdir(logs.parent)
if sys.argv[1:] == ["stop"]:
    mine.stop()
else:
    for name, lines in (("access.log", 20_000), ("error.log", 9_000), ("cron.log", 10)):
        Path("logs", name).write_text(f"a line of {name}\n" * lines)
