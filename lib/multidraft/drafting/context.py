"""What a reader or strategy is given beside its input: the task, the model and the tools."""

import copy
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import msgspec

from multidraft.base.errors import Abstain, Halted, ToolError, choices
from multidraft.base.values import storable
from multidraft.checks import Judge
from multidraft.drafting import prompts
from multidraft.drafting.prompts import Message
from multidraft.drafting.scope import DraftScope
from multidraft.formats import records as r
from multidraft.formats.document import Document
from multidraft.formats.extension_api import Answer, Percept, Prompt, Request, ToolInfo
from multidraft.formats.plan.shape import Plan
from multidraft.formats.schemas import violation
from multidraft.log.caller import Caller
from multidraft.log.readings import ReadOnce, read_afresh
from multidraft.memory.episode import Episode, PastPlan
from multidraft.model import replies
from multidraft.model.client import ModelClient
from multidraft.story.plan_view import Progress
from multidraft.topology import Task, Topology
from multidraft.topology.extensions import bind
from multidraft.topology.learned import LearnedVoice
from multidraft.topology.spec import Example, Specialist
from multidraft.topology.specialists import ANSWERER, SUMMARIZER, narrowed, roster

SAMPLING_TEMPERATURE = 0.7
DEEPEST = 3  # specialists within specialists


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
        self._model_client = model_client
        self._caller = caller
        self._scope = scope or DraftScope()
        self.plan_only = self._scope.plan_only
        self.progress = self._scope.progress
        self.recipe = self._scope.recipe
        self.request = request
        self.task = task
        self.rejected = tuple(rejected)  # earlier answers in this place, each with its reason
        self.sample = sample
        if temperature is None:
            is_first_try = sample == 0 and self._scope.retries == 0
            temperature = 0.0 if is_first_try else SAMPLING_TEMPERATURE
        self._temperature = temperature

    @property
    def cancelled(self) -> bool:
        """True once the round no longer needs this work. A long function should look."""
        return self._caller.halt.is_set()

    def stop_if_cancelled(self) -> None:
        """Ends the function, as cancelled, if the round no longer needs its work."""
        if self.cancelled:
            raise Halted

    def readings(self, data: bytes) -> ReadOnce:
        """For a reader: `once(page, method, read)`, which reads no page twice in the same way.

        `data` is the request's file, or a file inside it. `read` returns bytes, which are kept
        until the request's file is pruned.
        """
        if self._scope.readings is None:
            return read_afresh
        return self._scope.readings(data).once

    # The model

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
        reply = self._reply(prompt, schema, max_tokens, logprobs=False)
        return reply.text if raw else reply.value

    def reply(
        self,
        prompt: str | Sequence[Message],
        *,
        schema: dict[str, Any] | None = None,
        max_tokens: int | None = None,
    ) -> replies.Reply:
        """As `ask`, with the tokens' log-probabilities, and the likelihoods that follow."""
        return self._reply(prompt, schema, max_tokens, logprobs=True)

    def _reply(
        self,
        prompt: str | Sequence[Message],
        schema: dict[str, Any] | None,
        max_tokens: int | None,
        logprobs: bool,
    ) -> replies.Reply:
        messages = [{"role": "user", "content": prompt}] if isinstance(prompt, str) else prompt
        boxed = None if schema is None else replies.boxed(schema)
        text, tokens = self._model_client.chat(
            self._caller, messages, boxed, max_tokens, self._temperature, self._seed, logprobs
        )
        return replies.Reply(text, tokens, schema)

    @property
    def _seed(self) -> int:
        """Differs between samples, redrafts and retries, so that each can say something new."""
        return 1 + self.sample + 100 * len(self.rejected) + 10_000 * self._scope.retries

    def answer(self, prompt: str | Sequence[Message], instruction: str | None = None) -> Any:
        """Have the model do the task for this text.

        A reply that breaks the schema is returned too, so that it is on record as a draft, and
        the schema check rejects it with the reason.
        """
        return self.weighed_answer(prompt, instruction).value

    def weighed_answer(
        self, prompt: str | Sequence[Message], instruction: str | None = None
    ) -> Answer:
        """As `answer`, with how likely the model found each field."""
        schema = self.task.schema
        if isinstance(prompt, str):
            form = self.form if schema else None
            prompt = self.messages(prompt, prompts.lines(instruction, form))
        reply = self.reply(prompt, schema=schema)
        try:
            return Answer(reply.value, likelihood=reply.likelihood or None)
        except replies.Unfit as unfit:
            return Answer(unfit.value)

    def parse(self, reply: str) -> Any:
        """The answer to the task that this text is. Raises ModelError if it breaks the schema."""
        if self.task.schema is None:
            return reply
        return replies.read_value(reply, self.task.schema)

    @property
    def form(self) -> str:
        """The gist of the task's schema. It only constrains the model, which never sees it."""
        return prompts.describe_form(self.task.schema or {})

    def messages(
        self,
        text: str,
        instruction: str | None = None,
        examples: Sequence[tuple[str, str]] | None = None,
    ) -> list[Message]:
        """The task's conversation about `text`, ending with any rejected answers.

        `instruction` is added to the task's. `examples` (input, reply) replace the task's.
        """
        schema = self.task.schema
        if examples is None:
            examples = [
                (example.text, prompts.as_reply(example.answer, schema))
                for example in self.examples
            ]
        rejected = [(prompts.as_reply(answer, schema), reason) for answer, reason in self.rejected]
        orders = prompts.lines(self.task.instruction, instruction)
        return prompts.conversation(self.briefing(text), orders, examples, rejected)

    # Memory

    @property
    def conversation(self) -> list[Episode]:
        """The earlier turns of the request's conversation, oldest first."""
        memory = self._scope.memory
        return memory.turns() if memory else []

    def recall(
        self, query: str | None = None, most: int | None = None, *, whole: bool = False
    ) -> list[Episode]:
        """Confirmed past requests like this one, or like `query`, the most similar first.

        Their texts are as this draft's Perception instance read them, unless `whole`.
        """
        memory = self._scope.memory
        if memory is None:
            return []
        slot = self._caller.slot
        reader = slot.source if slot and not whole else None
        return memory.episodes(storable(query), most, reader)

    def past_plans(self) -> list[PastPlan]:
        """The plans of like requests that were approved, proved or refused, the newest first."""
        memory = self._scope.memory
        return memory.plans() if memory else []

    def facts(self, query: str | None = None) -> list[r.Fact]:
        """The standing facts whose names bear on the request, or on `query`."""
        memory = self._scope.memory
        return memory.facts(storable(query)) if memory else []

    @property
    def examples(self) -> tuple[Example, ...]:
        """The task's, and then recalled ones, with the most similar last."""
        tools = self._scope.tools
        # As many characters as the context has tokens come to about a third of it.
        characters = tools.topology.limits.context if tools else 0
        recalled = prompts.examples_from(self.recall(), self.task.schema, characters)
        return (*self.task.examples, *recalled)

    def briefing(self, text: str) -> str:
        """The text, after the facts that bear on it and the conversation so far, if any."""
        return prompts.briefing(text, self.facts(), self.conversation)

    def learned(
        self, percept: Percept, method: str | None = None, embeddings: str | None = None
    ) -> Answer:
        """The answer of the topology's learned voice with these options. Raises Abstain if none."""
        if self._scope.guess is None:
            raise Abstain("only a strategy of a job with a [[learner]] has learned anything")
        embed = partial(self._model_client.embed, replace(self._caller, model=embeddings))
        document = percept.document or Document(percept.text)
        return self._scope.guess(LearnedVoice(method, embeddings), document, embed)

    # Tools

    @property
    def tools(self) -> dict[str, ToolInfo]:
        """The tools that this request could be let use, in the topology's order."""
        scope = self._scope
        usable = {}
        for tool in scope.tools.toolbox.every() if scope.tools else ():
            settings = tool.settings
            if settings.policy == "deny":
                continue
            if scope.read_only and settings.effect != "read":
                continue
            if scope.allowed_tools is not None and tool.name not in scope.allowed_tools:
                continue
            usable[tool.name] = ToolInfo(
                tool.name,
                tool.description,
                tool.schema,
                settings.effect,
                settings.is_free,
                tool.returns,
            )
        return usable

    def call(self, tool: str, args: Mapping[str, Any] | None = None) -> Any:
        """The result of a read-only tool (rule 8). Raises ToolError if it is refused or fails."""
        scope = self._scope
        if scope.tools is None:
            raise ToolError("only a strategy can call a tool. Move the call into one.")
        return scope.tools.read(self._caller, tool, storable(args or {}), scope.allowed_tools)

    def turn(self, name: str, args: Mapping[str, Any], do: Callable[[], Any]) -> Any:
        """Do a piece of the strategy's own work on record, as a call that `progress` gives back."""
        if self._scope.tools is None:
            raise ToolError("only a strategy takes turns. Move the call into one.")
        return self._scope.tools.turn(self._caller, name, storable(args), do)

    # Checks

    def check(self, answer: Any) -> list[str]:
        """What the topology's checks hold against an answer. Action judges it again by itself."""
        scope = self._scope
        if scope.tools is None or scope.check_request is None:
            problem = violation(answer, self.task.schema or {})
            return [f"schema: {problem}"] if problem else []
        judge = Judge(msgspec.structs.replace(scope.tools.topology, task=self.task))
        judged = judge.judge(storable(answer), scope.check_request(), self._caller.halt)
        rejections = [finding for finding in judged.checks if finding.passed is False]
        return [f"{finding.name}: {finding.reason}" for finding in rejections]

    def after(self, rejected: Sequence[tuple[Any, str]]) -> "Context":
        """This context, with further answers that were rejected, each with its reason."""
        again = copy.copy(self)
        again.rejected = (*self.rejected, *rejected)
        return again

    # Specialists

    @property
    def specialists(self) -> dict[str, str]:
        """The topology's specialists, each with its description, in the topology's order."""
        tools = self._scope.tools
        declared = tools.topology.specialist if tools else ()
        return {specialist.name: specialist.description for specialist in declared}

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
        known = roster(topology)
        if specialist not in known:
            raise ToolError(f'unknown specialist "{specialist}". {choices(specialist, known)}')
        chosen = known[specialist]
        context = self._for_specialist(chosen, topology, schema, progress)
        offered = {"task": context.task}
        strategy = bind("strategy", chosen.strategy, topology.folder, chosen.options, offered)
        match strategy(Percept(goal, raw=goal), context):
            case None:
                raise ToolError(f"the specialist {specialist} had nothing to offer for this goal")
            case Prompt(text=text):
                return context.answer(text)
            case Plan() as plan:
                return plan
            case Answer(value=value) | value:
                return storable(value)

    def _for_specialist(
        self,
        specialist: Specialist,
        topology: Topology,
        schema: dict[str, Any] | None,
        progress: Progress | None,
    ) -> "Context":
        """It has a task of its own, no memory, and no checks: those are not about its goal."""
        scope = self._scope
        task = Task(instruction=specialist.instruction, schema=schema)
        if specialist.name in (ANSWERER, SUMMARIZER) and specialist not in topology.specialist:
            task = scope.request_task or topology.task
        inner_scope = DraftScope(
            tools=scope.tools,
            allowed_tools=narrowed(scope.allowed_tools, specialist),
            read_only=scope.read_only,
            progress=progress,
            request_task=scope.request_task,
            depth=scope.depth + 1,
        )
        caller = replace(self._caller, model=specialist.model or self._caller.model)
        if specialist.server:  # which need not have its caller's model
            caller = replace(caller, model=specialist.model, server=specialist.server)
        return Context(
            self._model_client,
            caller,
            self.request,
            task,
            sample=self.sample,
            temperature=self._temperature,
            scope=inner_scope,
        )
