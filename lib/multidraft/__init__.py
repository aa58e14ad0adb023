"""multidraft: competing drafts from a small local model, picked by evidence and kept on record.

The names in `__all__` are the public Python surface. Every submodule is private.
"""

import importlib
import pkgutil
from typing import TYPE_CHECKING, Any

# In a checkout, the components live in a second tree that joins this package.
__path__ = pkgutil.extend_path(__path__, __name__)

if TYPE_CHECKING:
    from multidraft.base.errors import Abstain, Error, InputError, ModelError, ToolError
    from multidraft.client.asynchronous import AsyncMind, open_async
    from multidraft.client.mind import Mind, open
    from multidraft.client.results import Result, Row
    from multidraft.drafting.context import Context
    from multidraft.formats.extension_api import Answer, Percept, Prompt, Reject, Request
    from multidraft.formats.plan.shape import Plan
    from multidraft.formats.traits import declare
    from multidraft.tools.workspace import Workspace

__all__ = [
    "Abstain",
    "Answer",
    "AsyncMind",
    "Context",
    "Error",
    "InputError",
    "Mind",
    "ModelError",
    "Percept",
    "Plan",
    "Prompt",
    "Reject",
    "Request",
    "Result",
    "Row",
    "ToolError",
    "Workspace",
    "declare",
    "open",
    "open_async",
]


_MODULES = {
    "Abstain": "base.errors",
    "Answer": "formats.extension_api",
    "AsyncMind": "client.asynchronous",
    "Context": "drafting.context",
    "Error": "base.errors",
    "InputError": "base.errors",
    "Mind": "client.mind",
    "ModelError": "base.errors",
    "Percept": "formats.extension_api",
    "Plan": "formats.plan.shape",
    "Prompt": "formats.extension_api",
    "Reject": "formats.extension_api",
    "Request": "formats.extension_api",
    "Result": "client.results",
    "Row": "client.results",
    "ToolError": "base.errors",
    "Workspace": "tools.workspace",
    "declare": "formats.traits",
    "open": "client.mind",
    "open_async": "client.asynchronous",
}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that each process loads only what it needs.
    if name not in _MODULES:
        raise AttributeError(f"module 'multidraft' has no attribute {name!r}")
    return getattr(importlib.import_module(f"multidraft.{_MODULES[name]}"), name)
