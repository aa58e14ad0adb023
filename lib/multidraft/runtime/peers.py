"""Who is running on a log: in this home, and with PostgreSQL also in those of other machines."""

import time

from multidraft.base.home import Home
from multidraft.runtime.members import Hosting, Member, Members
from multidraft.runtime.registry import Down, ProcessInfo, Registry, Running

REFRESH_EVERY = 0.2
GONE_AFTER = 60.0  # a shorter silence may be the network's or the database's, and is waited out


class Peers:
    def __init__(self, home: Home) -> None:
        self.here = Registry(home)
        self.members = Members(home) if home.store else None
        self._elsewhere: list[Member] = []
        self._refresh_at = 0.0

    def elsewhere(self) -> list[Member]:
        """The other machines' processes, as they were a moment ago."""
        if self.members and time.monotonic() >= self._refresh_at:
            self._elsewhere = self.members.elsewhere()
            self._refresh_at = time.monotonic() + REFRESH_EVERY
        return self._elsewhere

    def hostings(self) -> list[Hosting]:
        """What the other machines' supervisors report."""
        return [
            member.hosting()
            for member in self.elsewhere()
            if member.is_supervisor and member.silent_for < GONE_AFTER
        ]

    def alive(self, name: str) -> bool:
        if self.here.alive(name):
            return True
        return any(member.name == name and member.alive for member in self.elsewhere())

    def live_processes(self) -> list[ProcessInfo]:
        remote = [member.process_info for member in self.elsewhere() if member.alive]
        return remote + self.here.live_processes()

    def downs(self) -> dict[str, Down]:
        if self.members is None:
            return self.here.downs()
        downs: dict[str, Down] = {}
        for hosting in self.hostings():
            downs |= hosting.downs
        downs |= self.here.downs()
        # What is down on one host may have been started on another.
        return {name: down for name, down in downs.items() if not self.alive(name)}

    def running(self) -> Running | None:
        """What this home's supervisor runs, else what another host's does."""
        own = self.here.running() if self.here.home.exists() else None
        if own:
            return own
        hostings = self.hostings()
        return hostings[0].running if hostings else None

    def supervised_names(self) -> set[str]:
        """The instances that some host's supervisor is to run."""
        own = self.here.running()
        names = set(own.names) if own else set()
        for hosting in self.hostings():
            names.update(hosting.running.names)
        return names
