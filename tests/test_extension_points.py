"""The built-in strategies and checks can do nothing that a user's own could not (rule 18)."""

import ast
import re

import pytest

from tests.world import ROOT

STRATEGIES = sorted((ROOT / "components/multidraft/reason_plan/strategies").rglob("*.py"))
CHECKS = sorted((ROOT / "lib/multidraft/checks").glob("*.py"))
BEHIND_THE_CONTEXT = ("drafting", "execution", "log", "model", "runtime", "memory.client")


def nodes_in(files, kind):
    for file in files:
        tree = ast.parse(file.read_text())
        yield from (node for node in ast.walk(tree) if isinstance(node, kind))


def members_used(files, holder):
    """What the files take from `holder`, be that a variable or kept as `self._holder`."""
    holders = (holder, f"self._{holder}")
    attributes = nodes_in(files, ast.Attribute)
    return {node.attr for node in attributes if ast.unparse(node.value) in holders}


@pytest.mark.parametrize(("files", "holder"), [(STRATEGIES, "context"), (CHECKS, "request")])
def test_built_ins_use_only_what_the_manual_offers(files, holder):
    manual = (ROOT / "docs/reference/python.md").read_text()
    offered = set(re.findall(r"`([a-z]\w*)[`(]", manual))
    used = members_used(files, holder)
    assert used
    assert used - offered == set()


def test_built_ins_touch_no_private_member_of_another_object():
    private = []
    for node in nodes_in(STRATEGIES + CHECKS, ast.Attribute):
        is_private = node.attr.startswith("_") and not node.attr.endswith("__")
        if is_private and ast.unparse(node.value) != "self":
            private.append(ast.unparse(node))
    assert private == []


def test_strategies_reach_the_model_the_log_and_memory_only_through_the_context():
    forbidden = tuple(f"multidraft.{package}" for package in BEHIND_THE_CONTEXT)
    imported = [node.module for node in nodes_in(STRATEGIES, ast.ImportFrom)]
    assert [module for module in imported if module.startswith(forbidden)] == []
