"""PostgreSQL's own matters: moving a log there, secrets, and two hosts on a failing network."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import ExitStack, closing

import pytest

from tests.plans import appending, lines, tool, write
from tests.postgres import PASSWORD, Postgres, programs
from tests.world import drafter, need, until

pytestmark = [pytest.mark.slow, pytest.mark.timeout(240)]


@pytest.fixture(autouse=True)
def installed():
    need(programs(), "PostgreSQL is not installed")


def test_a_log_moves_whole_and_the_password_goes_nowhere(world, monkeypatch):
    world.topology(
        drafter("mine:say"), tool("mine:append"), tool(name="env", command=["env"], effect="read")
    )
    write(world, appending("a"))
    write(world, {"id": "e", "tool": "env"}, file="env.json")
    world.run("ask", "nul and é")
    waiting = world.json("run", "plan.json", code=3)["request"]
    digest, rows = world.run("audit").stdout.strip(), world.run("log", "--json").stdout
    assert "is not set" in world.error("migrate")
    with closing(Postgres()) as server:
        monkeypatch.setenv("MULTIDRAFT_STORE", server.url())
        assert "`multidraft migrate`" in world.error("list")
        said = [world.run("migrate").stderr, world.error("migrate")]
        assert (world.run("audit").stdout.strip(), world.run("log", "--json").stdout) == (
            digest,
            rows,
        )
        world.run("respond", waiting, "yes")
        assert lines(world) == ["a"]
        assert "PATH=" in world.run("run", "env.json").stdout
        world.run("backup", "copy.db")
        world.run("prune", "--older-than", "0s")
        world.run("audit", "--expect", digest)
        said += [world.run("doctor").stdout]
        for url, code in (
            (server.url().replace("tests:", "nobody:"), 1),
            (server.url().replace("fish", "/fish"), 2),
            (server.url().replace("fish", "@fish"), 2),
            (server.url().replace("fish", "%fish"), 2),
            (server.url().replace("postgresql", "mysql"), 2),
            (f"{server.url()}2", 2),
        ):
            monkeypatch.setenv("MULTIDRAFT_STORE", url)
            said.append(world.error("list", code=code))
        monkeypatch.delenv("MULTIDRAFT_STORE")  # the home remembers, and begins no second log
        assert "no password supplied" in world.error("list", code=1)
    files = [each.read_bytes() for each in world.path.rglob("*") if each.is_file()]
    assert not any(b"of-the-tests" in text for text in (*files, *map(str.encode, said)))
    assert "of-the-tests" in PASSWORD
    os.mkdir("restored")
    shutil.copy("copy.db", "restored/log.db")
    world.run("audit", "--home", "restored", "--expect", digest)


class Namespace:
    """A network of its own, which lasts as long as the process that holds it."""

    def __init__(self, stack, parent=None):
        unshare = [*parent.enter, "unshare", "-n"] if parent else ["unshare", "-rn"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        holder = subprocess.Popen([*unshare, "sh", "-c", "echo; read _"], **pipes)
        need(stack.enter_context(holder).stdout.readline(), "user namespaces are not allowed")
        self.pid = holder.pid
        self.enter = ["nsenter", "-t", str(self.pid), "-U", "-n", "--preserve-credentials"]
        self.ip("link set lo up")

    def ip(self, words):
        subprocess.run([*self.enter, "ip", *words.split()], check=True)


class Host(Namespace):
    """It reaches only the database, and has its own home and its own copy of the job."""

    def __init__(self, stack, world, hub, server, number):
        super().__init__(stack, hub)
        self._hub, self._link = hub, f"host{number}"
        hub.ip(f"link add name {self._link} type veth peer name eth0 netns {self.pid}")
        for side, link, end in ((hub, self._link, 1), (self, "eth0", 2)):
            side.ip(f"addr add 10.9.{number}.{end}/24 dev {link}")
            side.ip(f"link set {link} up")
        self.folder = world.path / self._link
        self.folder.mkdir()
        for name in ("mine.py", "multidraft.toml", "plan.json"):
            shutil.copy(world.path / name, self.folder)
        self._env = os.environ | {"MULTIDRAFT_STORE": server.url(f"10.9.{number}.1")}

    def start(self, *arguments):
        command = [*self.enter, sys.executable, "-m", "multidraft", *arguments]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen(command, cwd=self.folder, env=self._env, **pipes)

    def run(self, *arguments, code=0):
        out, said = (process := self.start(*arguments)).communicate(timeout=100)
        assert process.returncode == code and "Traceback" not in said, said
        return json.loads(out) if "--json" in arguments else out + said

    def states(self):
        return {each["name"]: each["state"] for each in self.run("status", "--json")}

    def network(self, state):
        self._hub.ip(f"link set {self._link} {state}")


@pytest.fixture
def hosts(world):
    need(shutil.which("ip"), "iproute2 is not installed")
    world.topology(
        drafter("mine:say"),
        drafter("mine:gated", on="slow"),
        tool("mine:append_and_hang", policy="allow", timeout=5, read_back="mine:has_line"),
        "[[action]]\n[[action]]\n[[episodic]]\n[limits]\nlease = 2\nstall = 8",
    )
    write(world, appending("a", tool="append_and_hang"))
    with ExitStack() as stack:
        hub = Namespace(stack)
        server = stack.enter_context(closing(Postgres(hub.enter, "0.0.0.0")))
        yield server, *(Host(stack, world, hub, server, number) for number in (1, 2))


def test_two_hosts_through_a_partition_and_a_restart_of_the_database(hosts):
    server, first, second = hosts
    first.run("spawn", "--detach", "--only", "perception,reason_plan_1,action_1")
    assert first.states()["reason_plan_2"] == "dead"
    taken = second.run("spawn", "--detach", "--only", "action_1", code=2)
    assert "already running on another host" in taken
    second.run("spawn", "--detach", "--only", "reason_plan_2,action_2,episodic")
    assert set(first.states().values()) <= {"idle", "working"} and len(second.states()) == 6
    assert second.run("ask", "the first thing", "--json")["outcome"] == "agreed"
    assert "the first thing" in first.run("recall", "first")

    rows = "".join(json.dumps({"text": f"slow {n}"}) + "\n" for n in range(30))
    (first.folder / "rows.jsonl").write_text(rows)
    batch = first.start("batch", "rows.jsonl")
    until((second.folder / "gate.reached").exists)
    second.network("down")
    (second.folder / "gate.go").touch()
    until(lambda: first.states()["reason_plan_2"] == "unresponsive")
    assert "cannot use the log" in until(lambda: second.run("status", "action_1"))
    second.network("up")
    server.crash()
    server.start()
    results = [json.loads(line) for line in batch.communicate(timeout=120)[0].splitlines()]
    assert [(each["outcome"], len(each["drafts"])) for each in results] == [("agreed", 2)] * 30
    assert first.run("audit", "--json")["findings"] == []

    until(lambda: set(first.states().values()) <= {"idle", "working"})
    first.run("quit", "episodic_1")
    until(lambda: first.states()["episodic_1"] == "stopped")
    assert "reason_plan_2" not in first.run("quit", "--here")
    assert "reason_plan_2" in first.run("quit")
    assert until(lambda: second.run("status", "--json") == [])


def test_an_effect_on_a_host_that_is_cut_off_is_not_repeated_by_another(hosts):
    _, first, second = hosts
    second.run("spawn", "--detach", "--only", "action_2")
    request = second.run("run", "plan.json", "--no-wait").strip()
    until((second.folder / "append.reached").exists)
    second.network("down")
    first.run("spawn", "--detach", "--only", "perception,reason_plan,action_1,episodic")
    (question,) = until(lambda: first.run("questions", "--json"), 90)
    assert "may still be running" in question["message"]
    second.network("up")
    first.run("respond", question["id"], "done")
    assert first.run("explain", request, "--wait", "--json")["state"] == "done"
    assert [(each.folder / "out.txt").exists() for each in (first, second)] == [False, True]
    assert (second.folder / "out.txt").read_text() == "a\n"
    assert first.run("audit", "--json")["findings"] == []
