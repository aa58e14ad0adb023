"""A strategy that gives a recorded draft. The file that it reads holds no labels."""

import functools
import json
import os
from pathlib import Path
from typing import Any

from multidraft import Context, Percept


@functools.cache
def _drafts() -> Any:
    return json.loads(Path(os.environ["BENCH_DRAFTS"]).read_text(encoding="utf-8"))


def draft(percept: Percept, context: Context, source: str) -> Any:
    return _drafts()[percept.text][source]["answer"]
