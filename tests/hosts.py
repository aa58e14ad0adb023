"""Machines for tests: each is a network namespace, joined to a hub that has the database."""

import json
import os
import shutil
import subprocess
import sys

from tests.world import need

JOB_FILES = ("mine.py", "multidraft.toml", "plan.json")


class Namespace:
    """A network of its own, which lasts until `stack` closes."""

    def __init__(self, stack, parent=None):
        unshare = [*parent.enter, "unshare", "-n"] if parent else ["unshare", "-rn"]
        holder = subprocess.Popen(
            [*unshare, "sh", "-c", "echo; read _"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        stack.enter_context(holder)
        need(holder.stdout.readline(), "user namespaces are not allowed")
        self.pid = holder.pid
        self.enter = ["nsenter", "-t", str(self.pid), "-U", "-n", "--preserve-credentials"]
        self.ip("link set lo up")

    def ip(self, arguments):
        subprocess.run([*self.enter, "ip", *arguments.split()], check=True)

    def bring_up(self, link, address):
        self.ip(f"addr add {address}/24 dev {link}")
        self.ip(f"link set {link} up")


class Host:
    """It reaches only the database, and has its own home and its own copy of the job."""

    def __init__(self, stack, world, hub, database, number):
        self._hub = hub
        self._link = f"host{number}"
        self._network = Namespace(stack, hub)
        hub_address = f"10.9.{number}.1"
        hub.ip(f"link add name {self._link} type veth peer name eth0 netns {self._network.pid}")
        hub.bring_up(self._link, hub_address)
        self._network.bring_up("eth0", f"10.9.{number}.2")
        self._environment = os.environ | {"MULTIDRAFT_STORE": database.url(hub_address)}

        self.folder = world.path / self._link
        self.folder.mkdir()
        for name in JOB_FILES:
            shutil.copy(world.path / name, self.folder)

    def start(self, *arguments):
        return subprocess.Popen(
            [*self._network.enter, sys.executable, "-m", "multidraft", *arguments],
            cwd=self.folder,
            env=self._environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def run(self, *arguments, code=0):
        """All that a command prints."""
        stdout, stderr = self._finish(arguments, code)
        return stdout + stderr

    def json(self, *arguments):
        stdout, _ = self._finish([*arguments, "--json"], code=0)
        return json.loads(stdout)

    def _finish(self, arguments, code):
        process = self.start(*arguments)
        stdout, stderr = process.communicate(timeout=100)
        assert process.returncode == code, stderr
        assert "Traceback" not in stderr, stderr
        return stdout, stderr

    def spawn(self, instances):
        self.run("spawn", "--detach", "--only", instances)

    def states(self):
        return {snapshot["name"]: snapshot["state"] for snapshot in self.json("status")}

    def sees_all_up(self):
        return set(self.states().values()) <= {"idle", "working"}

    def disconnect(self):
        self._hub.ip(f"link set {self._link} down")

    def reconnect(self):
        self._hub.ip(f"link set {self._link} up")
