"""What a reader or strategy is given beside its input: the task, the model and the tools."""

import copy
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import msgspec

from multidraft.base.errors import ToolError, choices
from multidraft.base.values import as_text, bounded, storable
from multidraft.formats import records as r
from multidraft.formats.extension_api import Answer, Percept, Prompt, Request, ToolInfo
from multidraft.formats.plan.shape import Plan
from multidraft.formats.schemas import fields_of, violation
from multidraft.log.caller import Caller
from multidraft.model import replies
from multidraft.model.client import ModelClient
from multidraft.story.plan_view import Progress
from multidraft.topology import Task
from multidraft.topology.extensions import bind
from multidraft.topology.spec import Example, Recipe
from multidraft.topology.specialists import ANSWERER, narrowed, roster

if TYPE_CHECKING:
    from multidraft.memory.client import MemoryClient
    from multidraft.memory.episode import Episode
    from multidraft.tools.executor import ToolExecutor

SAMPLING_TEMPERATURE = 0.7
DEEPEST = 3  # specialists within specialists
Message = Mapping[str, Any]


@dataclass(frozen=True)
class DraftScope:
    """What a strategy may use and know, beyond the model and the task."""

    tools: "ToolExecutor | None" = None
    read_only: bool = False
    plan_only: bool = False
    progress: Progress | None = None
    allowed: tuple[str, ...] | None = None
    depth: int = 0
    recipe: Recipe | None = None
    retries: int = 0  # how often the request has been tried before
    source: str | None = None  # the input's words, for checks
    memory: "MemoryClient | None" = None
    task: Task | None = None  # the request's, which a specialist's may differ from


class Context:
    """Made by multidraft for each piece of work. Its constructor is not public."""

    def __init__(
        self,
        model_client: ModelClient,
        caller: Caller,
        request: Request,
        task: Task,
        rejected: Sequence[tuple[Any, str]] = (),
        sample: int = 0,
        temperature: float | None = None,
        scope: DraftScope | None = None,
    ) -> None:
        self._model_client, self._caller, self._scope = model_client, caller, scope or DraftScope()
        self.plan_only = self._scope.plan_only
        self.progress = self._scope.progress
        self.recipe = self._scope.recipe
        self.request = request
        self.task = task
        self.rejected = tuple(rejected)  # earlier answers in this place, each with its reason
        self.sample = sample
        if temperature is None:
            temperature = SAMPLING_TEMPERATURE if sample or self._scope.retries else 0.0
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
        raw: bool = False,
    ) -> Any:
        """The model's reply: text, or a value that fits `schema`. Raises ModelError otherwise.

        With `raw`, the schema binds the model, but the reply comes back as unchecked text.
        """
        messages = [{"role": "user", "content": prompt}] if isinstance(prompt, str) else prompt
        format = None if schema is None else replies.for_ollama(replies.boxed(schema))
        seed = 1 + self.sample + 100 * len(self.rejected) + 10_000 * self._scope.retries
        text = self._model_client.chat(
            self._caller, messages, format, max_tokens, self._temperature, seed
        )
        return text if raw or schema is None else replies.read_value(text, schema)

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
            examples = [(each.text, self._as_reply(each.answer)) for each in self.examples]
        text = self.briefing(text)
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

    @property
    def conversation(self) -> "list[Episode]":
        """The earlier turns of the request's conversation, oldest first."""
        return self._scope.memory.turns() if self._scope.memory else []

    def recall(
        self, query: str | None = None, most: int | None = None, *, whole: bool = False
    ) -> "list[Episode]":
        """Confirmed past requests like this one, or like `query`, the most similar first.

        Their texts are as this draft's Perception instance read them, unless `whole`.
        """
        memory, slot = self._scope.memory, self._caller.slot
        reader = slot.source if slot and not whole else None
        return memory.episodes(query and storable(query), most, reader) if memory else []

    def facts(self, query: str | None = None) -> list[r.Fact]:
        """The standing facts whose names bear on the request, or on `query`."""
        return self._scope.memory.facts(query and storable(query)) if self._scope.memory else []

    @property
    def examples(self) -> tuple[Example, ...]:
        """The task's, and then recalled ones, with the most similar last."""
        room = (
            self._scope.tools.topology.limits.context if self._scope.tools else 0
        )  # a third of it
        recalled: list[Example] = []
        for each in self.recall():
            fits = violation(each.answer, self.task.schema) is None if self.task.schema else True
            if (
                fits
                and not each.acted
                and (left := room - len(each.text) - len(as_text(each.answer))) >= 0
            ):
                recalled.insert(
                    0, Example(text=each.text, answer=each.answer, working=each.working)
                )
                room = left
        return (*self.task.examples, *recalled)

    def briefing(self, text: str) -> str:
        """The text, after the facts that bear on it and the conversation so far, if any."""
        known = [f"- {fact.name}: {as_text(bounded(fact.value, 300))}" for fact in self.facts()]
        said = [f"Q: {turn.text}\nA: {as_text(turn.answer)}" for turn in self.conversation]
        parts = [
            "\n".join([title, *lines])
            for title, lines in (("Known:", known), ("So far:", said))
            if lines
        ]
        return "\n\n".join([*parts, f"Now: {text}" if said else text])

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

    @property
    def tools(self) -> dict[str, ToolInfo]:
        """The tools that this request could be let use, in the topology's order."""
        scope = self._scope
        return {
            tool.name: ToolInfo(
                tool.name,
                tool.description,
                tool.schema,
                tool.settings.effect,
                tool.settings.is_free,
            )
            for tool in (scope.tools.toolbox.every() if scope.tools else ())
            if tool.settings.policy != "deny"
            and not (scope.read_only and tool.settings.effect != "read")
            and (scope.allowed is None or tool.name in scope.allowed)
        }

    def call(self, tool: str, args: Mapping[str, Any] | None = None) -> Any:
        """The result of a read-only tool. Raises ToolError if it is refused or fails."""
        scope = self._scope
        if scope.tools is None:
            raise ToolError("only a strategy can call a tool. Move the call into one.")
        return scope.tools.read(self._caller, tool, storable(args or {}), scope.allowed)

    def turn(self, name: str, args: Mapping[str, Any], do: Callable[[], Any]) -> Any:
        """Do a piece of the strategy's own work on record, as a call that `progress` gives back."""
        if self._scope.tools is None:
            raise ToolError("only a strategy takes turns. Move the call into one.")
        return self._scope.tools.turn(self._caller, name, storable(args), do)

    def check(self, answer: Any) -> list[str]:
        """What the topology's checks hold against an answer. Action judges it again by itself."""
        from multidraft.checks import Judge

        if self._scope.tools is None or self._scope.depth:  # they are not about a specialist's goal
            problem = violation(answer, self.task.schema or {})
            return [f"schema: {problem}"] if problem else []
        model_client, text = self._scope.tools, self._scope.source or self.request.text
        request = replace(self.request, text=text, workspace=model_client.toolbox.workspace.root)
        if self._scope.memory:
            request = replace(request, known=self._scope.memory.known)
        judged = Judge(msgspec.structs.replace(model_client.topology, task=self.task)).judge(
            storable(answer), request, self._caller.halt
        )
        return [f"{each.name}: {each.reason}" for each in judged.checks if each.passed is False]

    def after(self, rejected: Sequence[tuple[Any, str]]) -> "Context":
        """This context, with further answers that were rejected, each with its reason."""
        again = copy.copy(self)
        again.rejected = (*self.rejected, *rejected)
        return again

    @property
    def specialists(self) -> dict[str, str]:
        """The topology's specialists, each with its description, in the topology's order."""
        known = self._scope.tools.topology.specialist if self._scope.tools else ()
        return {each.name: each.description for each in known}

    def delegate(
        self,
        specialist: str,
        goal: str,
        schema: dict[str, Any] | None = None,
        *,
        progress: Progress | None = None,
    ) -> Any:
        """A specialist's answer to a goal, or the Plan that it needs carried out."""
        scope = self._scope
        if scope.tools is None or scope.depth >= DEEPEST:
            raise ToolError(f"only a strategy can delegate, and no more than {DEEPEST} deep.")
        topology = scope.tools.topology
        if specialist not in (known := roster(topology)):
            raise ToolError(f'unknown specialist "{specialist}". {choices(specialist, known)}')
        table = known[specialist]
        task = Task(instruction=table.instruction, schema=schema)
        if specialist == ANSWERER and table not in topology.specialist:
            task = scope.task or topology.task
        allowed = narrowed(scope.allowed, table)
        within = DraftScope(
            scope.tools, scope.read_only, False, progress, allowed, scope.depth + 1, task=scope.task
        )
        caller = replace(self._caller, model=table.model or self._caller.model)
        context = Context(
            self._model_client,
            caller,
            self.request,
            task,
            (),
            self.sample,
            self._temperature,
            within,
        )
        strategy = bind("strategy", table.strategy, topology.folder, table.options, {"task": task})
        reply = strategy(Percept(goal, raw=goal), context)
        if reply is None:
            raise ToolError(f"the specialist {specialist} had nothing to offer for this goal")
        if isinstance(reply, Prompt):
            return context.answer(reply.text)
        if isinstance(reply, Plan):
            return reply
        return storable(reply.value if isinstance(reply, Answer) else reply)

    def _as_reply(self, answer: Any) -> str:
        schema = self.task.schema
        if schema is None or isinstance(answer, Plan):
            return as_text(answer.to_dict() if isinstance(answer, Plan) else answer)
        boxed = answer if replies.boxed(schema) is schema else {"answer": answer}
        return json.dumps(boxed, ensure_ascii=False)
