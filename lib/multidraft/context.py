"""What a reader or strategy is given beside its input: the task, and the way to the model."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from multidraft.api import Request
from multidraft.model import replies
from multidraft.model.door import Caller, Door
from multidraft.schemas import fields_of
from multidraft.topology import Task
from multidraft.values import as_text

SAMPLING_TEMPERATURE = 0.7
Message = Mapping[str, Any]


class Context:
    """Made by multidraft for each piece of work. Its constructor is not public."""

    def __init__(
        self,
        door: Door,
        caller: Caller,
        request: Request,
        task: Task,
        rejected: Sequence[tuple[Any, str]] = (),
        sample: int = 0,
        temperature: float | None = None,
    ) -> None:
        self._door, self._caller = door, caller
        self.request = request
        self.task = task
        self.rejected = tuple(rejected)  # earlier answers in this place, each with its reason
        self.sample = sample
        if temperature is None:
            temperature = SAMPLING_TEMPERATURE if sample else 0.0
        self._temperature = temperature

    @property
    def cancelled(self) -> bool:
        """True once the round no longer needs this work. A long function should look."""
        return self._caller.halt.is_set()

    @property
    def form(self) -> str:
        """The gist of the task's schema. It only constrains the model, which never sees it."""
        schema, lines = self.task.schema or {}, []
        for name, part in {"": schema, **fields_of(schema)}.items():
            allowed = f"One of: {', '.join(map(as_text, part['enum']))}." if "enum" in part else ""
            if said := f"{part.get('description', '')} {allowed}".strip():
                lines.append(f"{name}: {said}" if name else said)
        return "\n".join([*lines, "Reply in JSON."])

    def ask(
        self,
        prompt: str | Sequence[Message],
        *,
        schema: dict[str, Any] | None = None,
        max_tokens: int | None = None,
    ) -> Any:
        """The model's reply: text, or a value that fits `schema`. Raises ModelError otherwise."""
        messages = [{"role": "user", "content": prompt}] if isinstance(prompt, str) else prompt
        format = None if schema is None else replies.for_ollama(replies.boxed(schema))
        seed = 1 + self.sample + 100 * len(self.rejected)
        text = self._door.chat(self._caller, messages, format, max_tokens, self._temperature, seed)
        return text if schema is None else replies.read_value(text, schema)

    def messages(
        self,
        text: str,
        instruction: str | None = None,
        examples: Sequence[tuple[str, str]] | None = None,
    ) -> list[Message]:
        """The task's conversation about `text`, ending with any rejected answers.

        `instruction` is added to the task's. `examples` (input, reply) replace the task's.
        """
        orders = "\n".join(part for part in (self.task.instruction, instruction) if part)
        if examples is None:
            examples = [(each.text, self._as_reply(each.answer)) for each in self.task.examples]
        turns: list[tuple[str, str]] = []
        if examples:  # what every request shares comes first, for Ollama's prompt cache
            turns += [("system", orders)] if orders else []
            for given, reply in examples:
                turns += [("user", given), ("assistant", reply)]
            turns.append(("user", text))
        else:  # small models heed what they read last
            turns.append(("user", f"{text}\n\n{orders}" if orders else text))
        for answer, reason in self.rejected:
            turns.append(("assistant", self._as_reply(answer)))
            turns.append(("user", f"That answer was rejected ({reason}). Give a different one."))
        return [{"role": role, "content": content} for role, content in turns]

    def answer(self, prompt: str | Sequence[Message], instruction: str | None = None) -> Any:
        """Have the model do the task for this text. A reply that breaks the schema is returned too,
        so that it is on record as a draft, and the schema check rejects it with the reason."""
        schema = self.task.schema
        if isinstance(prompt, str):
            parts = (instruction, self.form if schema else None)
            prompt = self.messages(prompt, "\n".join(filter(None, parts)))
        try:
            return self.ask(prompt, schema=schema)
        except replies.Unfit as unfit:
            return unfit.value

    def _as_reply(self, answer: Any) -> str:
        schema = self.task.schema
        if schema is None:
            return as_text(answer)
        boxed = answer if replies.boxed(schema) is schema else {"answer": answer}
        return json.dumps(boxed, ensure_ascii=False)
