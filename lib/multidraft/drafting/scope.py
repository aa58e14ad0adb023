"""What one piece of drafting may use and know, beyond the model and the task."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from multidraft.formats.document import Document
from multidraft.formats.extension_api import Answer, Request
from multidraft.learning.embeddings import Embed
from multidraft.log.readings import Readings
from multidraft.memory.client import MemoryClient
from multidraft.story.plan_view import Progress
from multidraft.topology import Task
from multidraft.topology.learned import LearnedVoice
from multidraft.topology.spec import Recipe

if TYPE_CHECKING:  # slow to import, and a reader has no tools
    from multidraft.tools.executor import ToolExecutor


@dataclass(frozen=True)
class DraftScope:
    """The defaults are a reader's: no tools, no memory and no checks."""

    tools: "ToolExecutor | None" = None
    allowed_tools: tuple[str, ...] | None = None  # None allows them all
    read_only: bool = False
    plan_only: bool = False
    progress: Progress | None = None
    recipe: Recipe | None = None
    memory: MemoryClient | None = None
    check_request: Callable[[], Request] | None = None  # None where the checks do not apply
    request_task: Task | None = None  # a specialist's own task may differ from it
    depth: int = 0  # how many specialists it is within
    retries: int = 0  # how often the request has been tried before
    guess: Callable[[LearnedVoice, Document, Embed], Answer] | None = None  # None with no Learner
    readings: Callable[[bytes], Readings] | None = None  # None where none are kept
