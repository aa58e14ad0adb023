"""Answers with what the job's Learner has drawn from confirmed rows. It calls no chat model."""

from multidraft import Answer, Context, InputError, Percept, declare
from multidraft.base.errors import choices
from multidraft.learning.methods.catalogue import METHODS, methods_for, uses_vectors
from multidraft.topology import Task


def _validate(task: Task, method: str | None = None, embeddings: str | None = None) -> None:
    suited = methods_for(task)
    if task.schema is None or not suited:
        raise InputError("it learns fields or labels, and the task has none. Give [task] a schema.")
    if method is not None and method not in METHODS:
        raise InputError(f'there is no method "{method}". {choices(method, suited)}')
    if embeddings and not uses_vectors(method or suited[0]):
        raise InputError(f"{method or suited[0]} uses no embeddings. Remove that option.")


@declare(uses_model=False, plans="never", validate=_validate)
def learned(
    percept: Percept,
    context: Context,
    *,
    task: Task,
    method: str | None = None,
    embeddings: str | None = None,
) -> Answer:
    """`method` is one of those in docs/reference/learned-voices.md, and `embeddings` a model."""
    return context.learned(percept, method, embeddings)
