"""Having a gateway for a running topology: its own if that runs, or else one started for it."""

import sys
import time
from typing import Any
from urllib.parse import quote

from multidraft.base.errors import Error, InputError
from multidraft.base.home import Home
from multidraft.base.process import ProcessGroup
from multidraft.base.tokens import Token
from multidraft.runtime.attachment import Attachment
from multidraft.runtime.registry import Registry
from multidraft.runtime.status import collect
from multidraft.topology import Topology, spec


class GatewayDidNotStart(Error):
    """The gateway's process has written why to standard error."""

    def __init__(self, exit_code: int) -> None:
        super().__init__(f"the gateway exited with {exit_code}.")
        self.exit_code = exit_code or 1


class GatewayProcess:
    """`close` stops the gateway only if it was started here."""

    def __init__(
        self, home: Home, topology: Topology, port: int | None, listen: str | None = None
    ) -> None:
        instance = topology.gateway[0] if topology.gateway else spec.Gateway(id="1")
        self._home = home
        self._port = port
        self._listen = listen
        self.listens_on = listen or instance.listen
        self._name = instance.name
        self._registry = Registry(home)
        self._child = None if self._is_alive() else _start(home, instance, port, listen)

    def close(self) -> None:
        if self._child:
            self._child.kill()
            self._registry.withdraw(self._name)

    def wait_for_url(self) -> str:
        while "url" not in (serving := self._serving()):
            self._require_running()
            time.sleep(0.05)
        url: str = serving["url"]
        if self._listen and self._listen != serving.get("listen"):
            raise InputError(f"{self._name} is serving at {url} already. Leave out --listen.")
        if self._port and not url.endswith(f":{self._port}"):
            raise InputError(f"{self._name} is serving at {url} already. Leave out --port.")
        return url

    def wait_until_stopped(self, attachment: Attachment) -> None:
        """The topology's own gateway is restarted, so it counts as up while the topology is."""
        while self._is_alive() or (self._child is None and attachment.absence() is None):
            time.sleep(0.3)
        exit_code = self._child.process.wait() if self._child else 0
        if exit_code:
            raise Error(f"the gateway exited with {exit_code}. Run `multidraft serve` again.")

    def _serving(self) -> dict[str, Any]:
        snapshots = collect(self._home, self._name)
        return snapshots[0].last if snapshots else {}

    def _require_running(self) -> None:
        if self._child:
            exit_code = self._child.process.poll()
            if exit_code is not None:
                raise GatewayDidNotStart(exit_code)
        elif not self._is_alive():
            raise Error(f"{self._name} has stopped. See `multidraft status`.")

    def _is_alive(self) -> bool:
        return self._registry.alive(self._name)


def login_link(url: str, token: Token, home: Home) -> str:
    """The token is in the fragment, which a browser does not send."""
    return f"{url}/#token={quote(token.value(home), safe='')}"


def _start(
    home: Home, instance: spec.Gateway, port: int | None, listen: str | None
) -> ProcessGroup:
    any_control_port = "0"
    command = [sys.executable, "-P", "-m", "multidraft.gateway", any_control_port, instance.id]
    command += ["--home", str(home.path), "--quiet"]
    if port is not None:
        command += ["--http", str(port)]
    if listen:
        command += [f"--listen={listen}"]
    return ProcessGroup(command)
