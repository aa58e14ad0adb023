"""The Mellea baseline on receipts. It runs in an environment of its own: MODEL ROWS OUT.

Mellea gets the same schema as the plain call, checks that each value is printed, and three repairs.
"""

import os
import sys
from pathlib import Path
from typing import Any

import baselines
from data import Row, read_lines
from mellea import start_session
from mellea.stdlib.requirements import req, simple_validate
from mellea.stdlib.sampling import RepairTemplateStrategy
from pydantic import create_model

FIELDS = ("company", "date", "total")
model, rows, out = sys.argv[1:]
Receipt = create_model("Receipt", company=str, date=str, total=str)


def printed(name: str, text: str) -> Any:
    def check(reply: str) -> tuple[bool, str]:
        value = " ".join(str(baselines.as_json(reply).get(name, "")).lower().split())
        found = bool(value) and value in " ".join(text.lower().split())
        return found, f'The {name} "{value}" is not printed on the receipt.'

    return req(f"The {name} is copied exactly from the receipt.", simple_validate(check))


def extract(text: str) -> Row:
    host = os.environ.get("OLLAMA_HOST", "127.0.0.1:11434")
    options = {"temperature": 0, "num_predict": 400, "num_ctx": 4096}
    url = host if "://" in host else f"http://{host}"
    with start_session("ollama", model, base_url=url, model_options=options) as session:
        result = session.instruct(
            "{{receipt}}\n\n" + baselines.RECEIPT_PROMPT,
            user_variables={"receipt": text},
            requirements=[printed(name, text) for name in FIELDS],
            strategy=RepairTemplateStrategy(loop_budget=4),
            format=Receipt,
            return_sampling_results=True,
        )
    answer = baselines.as_json(str(result.result.value))
    return {"answer": answer, "accepted": bool(result.success)}


baselines.run(extract, read_lines(Path(rows)), Path(out))
