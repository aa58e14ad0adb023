"""multidraft: competing drafts from a small local model, picked by evidence and kept on record.

The names in `__all__` are the public Python surface. Every submodule is private.
"""

import importlib
import pkgutil
from typing import TYPE_CHECKING, Any

# In a checkout, the components live in a second tree that joins this package.
__path__ = pkgutil.extend_path(__path__, __name__)

if TYPE_CHECKING:
    from multidraft.api import Answer, Percept, Prompt, Reject, Request
    from multidraft.client import Mind, open
    from multidraft.context import Context
    from multidraft.errors import Error, InputError, ModelError, ToolError
    from multidraft.plan.shape import Plan
    from multidraft.result import Result

__all__ = [
    "Answer",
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
    "ToolError",
    "open",
]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that each process loads only what it needs.
    if name in __all__:
        for module in ("errors", "api", "plan.shape", "result", "context", "client"):
            if found := getattr(importlib.import_module(f"multidraft.{module}"), name, None):
                return found
    raise AttributeError(f"module 'multidraft' has no attribute {name!r}")
