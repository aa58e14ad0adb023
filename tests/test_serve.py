"""`multidraft serve` with a gateway of its own, for a topology that declares none."""

import signal
import socket

from tests.plans import tool
from tests.serving import Served
from tests.world import drafter, until


def test_ctrl_c_stops_the_gateway_and_the_topology_that_serve_started(world):
    world.topology(drafter("mine:say"))
    served = Served(world)
    assert served.ask("q")["answer"] == 4
    served.process.send_signal(signal.SIGINT)
    assert served.process.wait() == 0
    until(lambda: not world.processes())


def test_a_taken_port_is_named_in_one_line(world):
    world.topology(tool("calculator"))
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"cannot listen on port {port}" in world.error("serve", "--port", port)
