"""A user's function that forks, exits, returns too much or prints too much, in a real topology."""

import pytest

from multidraft.runtime.output import FILE_BYTES
from tests.plans import plan, tool
from tests.world import drafter, until

UNRULY = """
import ctypes, multiprocessing, sys

def square(number):
    return number * number

def sum_in_pools(start_method="fork", pools=5):
    # Each pool is closed at once, so that some workers are ended before they have first run.
    for _ in range(pools):
        with multiprocessing.get_context(start_method).Pool(4 if pools > 1 else 1) as pool:
            total = sum(pool.map(square, [1, 2, 3]))
    return total

def pooled_tool() -> int:
    return sum_in_pools()

def reader(request, context):
    if request.text == "pool in the reader":
        return str(sum_in_pools())
    if request.text == "huge percept":
        return "x" * 30_000_000
    return request.text

def check(answer, request):
    return answer != "pool in the check" or sum_in_pools() == 14

def print_until_let_go(print_once):
    pathlib.Path("gate.go").unlink(missing_ok=True)
    for _ in range(12):
        print_once("x" * 1_000_000)
    print_once("that was 12 MB")
    while not pathlib.Path("gate.go").exists():
        print_once("")
        time.sleep(0.01)

PRINTERS = {
    "python": print,
    "standard error": lambda text: print(text, file=sys.stderr),
    "c": lambda text: ctypes.CDLL(None).puts(text.encode()),
    "a child": lambda text: subprocess.run(["cat"], input=f"{text}\\n", text=True),
}

def strategy(percept, context):
    text = percept.text
    if text == "pool in the strategy":
        return sum_in_pools()
    if text == "spawned pool":
        return sum_in_pools("spawn", pools=1)
    if text == "huge draft":
        return "x" * 30_000_000
    if text == "exit once" and not os.path.exists("exited"):
        pathlib.Path("exited").touch()
        os._exit(0)
    if text in PRINTERS:
        print_until_let_go(PRINTERS[text])
    return text
"""


@pytest.fixture(scope="module")
def mind(module_world):
    module_world.mine(UNRULY)
    module_world.topology(
        '[[perception]]\nreader = "mine:reader"',
        drafter("mine:strategy"),
        '[[check]]\nuse = "mine:check"',
        tool("mine:pooled_tool", effect="read"),
        "[decide]\ndeadline = 40",
    )
    with module_world.open() as opened:
        yield opened


def test_a_strategy_can_use_a_pool(mind):
    assert mind.ask("pool in the strategy").answer == 14


def test_a_reader_can_use_a_pool(mind):
    assert mind.ask("pool in the reader").answer == "14"


def test_a_check_can_use_a_pool(mind):
    assert mind.ask("pool in the check").answer == "pool in the check"


def test_a_tool_can_use_a_pool(mind):
    assert mind.run(plan({"id": "a", "tool": "pooled_tool"})).answer == 14


def test_a_pool_whose_workers_are_spawned_finds_the_users_module(mind):
    assert mind.ask("spawned pool").answer == 14


def test_a_strategy_that_exits_with_zero_is_started_again(mind, module_world):
    first_pid = module_world.pid("reason_plan_1")
    assert mind.ask("exit once").answer == "exit once"
    assert module_world.pid("reason_plan_1") != first_pid


def test_a_draft_of_30_mb_is_refused(mind):
    (draft,) = mind.ask("huge draft").drafts
    assert draft.state == "failed"
    assert draft.error.endswith("Raise [limits] draft_bytes.")


def test_a_percept_of_30_mb_is_refused(mind):
    (percept,) = mind.ask("huge percept").percepts
    assert percept.state == "failed"
    assert percept.error.endswith("Raise [limits] draft_bytes.")


@pytest.mark.parametrize("printer", ["python", "standard error", "c", "a child"])
def test_output_is_capped_while_a_strategy_keeps_printing(mind, module_world, printer):
    newest = module_world.home.output_of("reason_plan_1")
    older = newest.with_suffix(".old.txt")
    older.unlink(missing_ok=True)
    newest.write_text("")

    ticket = mind.submit(printer)
    until(lambda: older.exists() and newest.exists() and b"that was 12 MB" in newest.read_bytes())
    sizes = {file: file.stat().st_size for file in newest.parent.glob("reason_plan_1*")}
    module_world.let_go()

    assert sizes.keys() == {newest, older}
    assert max(sizes.values()) <= FILE_BYTES
    assert mind.result(ticket).answer == printer
