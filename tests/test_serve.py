"""`multidraft serve` with a gateway of its own, for a topology that declares none."""

import signal
import socket
import sys
from contextlib import closing

import httpx
import pytest

from multidraft.app.gateway_process import GatewayDidNotStart, GatewayProcess
from multidraft.topology import load
from tests.serving import Served
from tests.world import drafter, until


def test_ctrl_c_stops_the_gateway_and_the_topology_that_serve_started(world):
    world.topology(drafter("mine:say"))
    served = Served(world)
    assert served.ask("q")["answer"] == 4
    served.process.send_signal(signal.SIGINT)
    assert served.process.wait() == 0
    until(lambda: not world.processes())


def test_a_taken_port_is_named_in_one_line(world, capfd):
    topology = load(world.topology(drafter("mine:say")))
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with (
            closing(GatewayProcess(world.home.create(), topology, port)) as gateway,
            pytest.raises(GatewayDidNotStart) as raised,
        ):
            gateway.wait_for_url()
    (line,) = capfd.readouterr().err.splitlines()
    assert line.startswith(f"error: cannot listen on port {port}")
    assert raised.value.exit_code == 2


@pytest.mark.skipif(sys.platform != "linux", reason="only there is all of 127.0.0.0/8 loopback")
def test_it_listens_on_the_address_that_is_given(world):
    topology = load(world.topology(drafter("mine:say")))
    with closing(GatewayProcess(world.home.create(), topology, 0, "127.0.0.2")) as gateway:
        url = gateway.wait_for_url()
        assert url.startswith("http://127.0.0.2:")
        assert httpx.get(f"{url}/openapi.json", trust_env=False).status_code == 200
