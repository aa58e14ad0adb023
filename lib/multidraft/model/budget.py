"""What a request may still spend on the model. One budget spans all of its rounds (rule 15)."""

from collections.abc import Iterable

from multidraft.base.errors import ModelError
from multidraft.formats import records as r
from multidraft.topology.spec import Budget


def tokens_left(budget: Budget, call_records: Iterable[r.Record]) -> int:
    """The tokens that one more call may use. Raises ModelError if no call may be made."""
    calls = 0
    tokens = 0
    for record in call_records:
        if isinstance(record, r.CallBegan):
            calls += 1
        elif isinstance(record, r.CallEnded):
            tokens += record.prompt_tokens + record.output_tokens
            if record.outage:  # the request is not to blame
                calls -= 1

    if calls >= budget.calls:
        raise _spent(budget.calls, "calls")
    if tokens >= budget.tokens:
        raise _spent(budget.tokens, "tokens")
    return budget.tokens - tokens


def _spent(limit: int, setting: str) -> ModelError:
    return ModelError(
        f"the request has spent its budget of {limit} {setting}. Raise [budget] {setting}."
    )
