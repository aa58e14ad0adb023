"""The package as a user gets it: installed outside the checkout, it answers a request."""

import subprocess
import sys

import pytest

from tests.world import ROOT

pytestmark = [pytest.mark.install, pytest.mark.timeout(600)]


def run(*command):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_it_answers_once_installed(world, source):
    uv, python = (sys.executable, "-m", "uv"), world.path / "env/bin/python"
    package = f"multidraft @ git+{ROOT.as_uri()}"
    if source == "wheel":
        run(*uv, "build", "--python", sys.executable, "--out-dir", world.path / "dist", ROOT)
        (package,) = (world.path / "dist").glob("*.whl")
    run(*uv, "venv", "--python", sys.executable, "env")
    run(*uv, "pip", "install", "--python", python, "-c", ROOT / "requirements.lock", package)
    where = run(python, "-c", "import multidraft.action as a; print(a.__file__)")
    assert where.startswith(str(world.path / "env"))
    assert list(world.path.glob("env/lib/*/site-packages/multidraft/gateway/static/main.js"))
    assert run(python.with_name("multidraft"), "ask", "What is 2 plus 2?") == "4\n"
