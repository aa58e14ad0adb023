"""Who is running on a log: in this home, and with PostgreSQL also in those of other machines."""

import time

from multidraft.base.home import Home
from multidraft.runtime.members import Hosting, Member, Members
from multidraft.runtime.registry import Down, ProcessInfo, Registry, Running

REFRESH = 0.2
GONE = 60.0  # a shorter silence may be the network's or the database's, and is waited out


class Peers:
    def __init__(self, home: Home) -> None:
        self.here = Registry(home)
        self.members = Members(home) if home.store else None
        self._looked = float("-inf")
        self._elsewhere: list[Member] = []

    def elsewhere(self) -> list[Member]:
        if self.members and time.monotonic() - self._looked > REFRESH:
            self._elsewhere, self._looked = self.members.elsewhere(), time.monotonic()
        return self._elsewhere

    def hostings(self) -> list[Hosting]:
        """The other machines' supervisors."""
        return [said for m in self.elsewhere() if m.silent < GONE and (said := m.hosting)]

    def alive(self, name: str) -> bool:
        return self.here.alive(name) or any(m.name == name and m.alive for m in self.elsewhere())

    def live_processes(self) -> list[ProcessInfo]:
        return [*(m.process_info for m in self.elsewhere() if m.alive), *self.here.live_processes()]

    def downs(self) -> dict[str, Down]:
        downs = {name: down for each in self.hostings() for name, down in each.downs.items()}
        downs |= self.here.downs()
        return {
            name: down for name, down in downs.items() if not self.members or not self.alive(name)
        }

    def running(self) -> Running | None:
        own = self.here.running() if self.here.home.exists() else None
        return own or next((each.running for each in self.hostings()), None)
