"""Answers with what the job's Learner has drawn from confirmed rows. It calls no chat model."""

from multidraft import Answer, Context, Percept, declare
from multidraft.learning.methods.catalogue import check_method
from multidraft.topology import Task


def _validate(task: Task, method: str | None = None, embeddings: str | None = None) -> None:
    check_method(method, task, with_vectors=embeddings is not None)


@declare(uses_model=False, plans="never", validate=_validate)
def learned(
    percept: Percept,
    context: Context,
    *,
    task: Task,
    method: str | None = None,
    embeddings: str | None = None,
) -> Answer:
    """`method` is one of those in docs/learned-voices.md, and `embeddings` a model."""
    return context.learned(percept, method, embeddings)
