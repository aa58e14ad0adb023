"""The real instructor, LangChain and LiteLLM, in an environment of their own, against a gateway."""

import json
import subprocess
import sys

import pytest

from tests.serving import Served
from tests.test_typed_client import bills
from tests.world import ROOT

CLIENTS = ROOT / "tests" / "clients"


@pytest.mark.install
@pytest.mark.timeout(600)
def test_each_client_gets_an_answer_with_its_defaults(world, monkeypatch):
    uv = (sys.executable, "-m", "uv")
    python = world.path / "env/bin/python"
    subprocess.check_call([*uv, "venv", "-q", "--python", sys.executable, "env"])
    requirements = CLIENTS / "requirements.txt"
    subprocess.check_call([*uv, "pip", "install", "-q", "--python", python, "-r", requirements])
    monkeypatch.setenv("LITELLM_LOCAL_MODEL_COST_MAP", "True")  # or it fetches one when imported
    bills(world)
    served = Served(world)
    command = [python, CLIENTS / "calls.py", f"{served.url}/v1", served.token]
    given = json.loads(subprocess.check_output(command, text=True).splitlines()[-1])
    typed = {"day": "2025-03-03", "total": "12.5"}
    assert given["typed"] == dict.fromkeys(given["typed"], typed)
    assert [answer["shop"] for answer in given["texts"].values()] == ["Alder"] * 7
    assert len(given["typed"]) == 9
