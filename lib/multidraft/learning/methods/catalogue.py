"""The methods of learning by name. Importing this is cheap: only making one loads its libraries."""

from collections.abc import Callable
from dataclasses import dataclass

from multidraft.learning.methods.labels import is_label
from multidraft.learning.methods.protocol import Method
from multidraft.topology.fields import innermost_fields
from multidraft.topology.settings import Task


@dataclass(frozen=True)
class Entry:
    make: Callable[[Task], Method]
    extracts: bool  # it finds values in the input. The others only choose among labels
    uses_vectors: bool  # it does better if cases have embeddings, and works without


def _rank(task: Task) -> Method:
    from multidraft.learning.methods.classify.ridge import Ridge
    from multidraft.learning.methods.extracting import Extracting
    from multidraft.learning.methods.rank import Ranker

    return Extracting(task, Ranker(task), Ridge())


def _tag(task: Task) -> Method:
    from multidraft.learning.methods.classify.neighbours import Neighbours
    from multidraft.learning.methods.extracting import Extracting
    from multidraft.learning.methods.tag import Tagger

    return Extracting(task, Tagger(task), Neighbours())


def _classify(task: Task) -> Method:
    from multidraft.learning.methods.classify.ridge import Ridge
    from multidraft.learning.methods.classifying import Classifying

    return Classifying(task, Ridge())


def _neighbours(task: Task) -> Method:
    from multidraft.learning.methods.classify.neighbours import Neighbours
    from multidraft.learning.methods.classifying import Classifying

    return Classifying(task, Neighbours())


METHODS = {
    "rank": Entry(_rank, extracts=True, uses_vectors=False),
    "tag": Entry(_tag, extracts=True, uses_vectors=False),
    "classify": Entry(_classify, extracts=False, uses_vectors=True),
    "neighbours": Entry(_neighbours, extracts=False, uses_vectors=True),
}


def make_method(name: str, task: Task) -> Method:
    return METHODS[name].make(task)


def methods_for(task: Task) -> list[str]:
    """The names of the unlike methods that suit the task's schema, the strongest first."""
    has_only_labels = all(is_label(field, task) for field in innermost_fields(task))
    return [name for name, entry in METHODS.items() if entry.extracts != has_only_labels]


def uses_vectors(name: str) -> bool:
    return METHODS[name].uses_vectors
