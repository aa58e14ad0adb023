"""The real instructor, LangChain and LiteLLM, in an environment of their own, against a gateway."""

import json
import shutil
import subprocess
import sys

import pytest

from tests.serving import Served
from tests.test_docs import blocks
from tests.test_typed_client import bills
from tests.world import ROOT

pytestmark = [pytest.mark.install, pytest.mark.timeout(600)]

CLIENTS = ROOT / "tests" / "clients"


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clients")
    uv = (sys.executable, "-m", "uv")
    subprocess.check_call([*uv, "venv", "-q", "--python", sys.executable, folder])
    requirements = CLIENTS / "requirements.txt"
    subprocess.check_call([*uv, "pip", "install", "-q", "--python", folder, "-r", requirements])
    return folder / "bin/python"


@pytest.fixture(autouse=True)
def no_fetching(monkeypatch):
    monkeypatch.setenv("LITELLM_LOCAL_MODEL_COST_MAP", "True")  # or it fetches one when imported


def test_each_client_gets_an_answer_with_its_defaults(world, python):
    bills(world)
    served = Served(world)
    command = [python, CLIENTS / "calls.py", f"{served.url}/v1", served.token]
    given = json.loads(subprocess.check_output(command, text=True).splitlines()[-1])
    assert list(given["typed"].values()) == [{"day": "2025-03-03", "total": "12.5"}] * 9
    assert [answer["shop"] for answer in given["texts"].values()] == ["Alder"] * 7


def test_the_examples_in_the_docs_run(world, python, monkeypatch):
    monkeypatch.setenv("MULTIDRAFT_TOKEN", "a-token")
    for name in ("multidraft.toml", "known.jsonl"):
        shutil.copy(ROOT / "examples/receipts" / name, name)
    world.run("teach", "known.jsonl")
    url = Served(world).url
    program = "\n".join(blocks("clients", "python")).replace("http://127.0.0.1:8750", url)
    printed = subprocess.check_output([python, "-c", program], text=True).splitlines()
    assert ["OAK STREET BAKERY LTD" in line and "10.75" in line for line in printed] == [True] * 4
