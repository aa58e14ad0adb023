"""Drafting a request's next call: shortlist, ask whether any tool fits, choose, and fill it in."""

import itertools
import string
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from multidraft import Abstain, Context, ModelError
from multidraft.base.values import preview
from multidraft.formats.extension_api import ToolInfo
from multidraft.formats.paths import is_for_names, role_of
from multidraft.formats.schemas import Schema, fields_of
from multidraft.reason_plan.strategies import shapes, wording
from multidraft.reason_plan.strategies.calling import examples, manners, replies, sums
from multidraft.reason_plan.strategies.calling.arguments import Arguments
from multidraft.reason_plan.strategies.calling.caution import exception_in
from multidraft.reason_plan.strategies.calling.choosing import NONE, Choice, Odds, ask_which
from multidraft.reason_plan.strategies.calling.lifting import calls_for
from multidraft.reason_plan.strategies.calling.made import UNKNOWN, Call, offers_for
from multidraft.reason_plan.strategies.calling.manners import Manner
from multidraft.reason_plan.strategies.calling.material import Material, leaves_in
from multidraft.reason_plan.strategies.calling.places import MOST_FILES
from multidraft.reason_plan.strategies.calling.relevance import Vocabulary
from multidraft.reason_plan.strategies.calling.situation import Brief, Situation
from multidraft.reason_plan.strategies.calling.workspace import WorkspaceView

MOST_CALLS = 6  # of one tool, from one question
FOLLOW_UPS = 2  # times that the model is asked for calls that it has left out


@dataclass(frozen=True)
class Proposal:
    """With nothing in it, no tool fits, or no further one is needed."""

    calls: list[Call] = field(default_factory=list)
    lacking: str | None = None  # a question for what the request leaves out
    answer: Any = UNKNOWN  # given unasked, by a model that its server does not hold to a schema


class Caller:
    """One draft's questions to the model. The strategy adds each call to `made`."""

    def __init__(
        self,
        context: Context,
        brief: Brief,
        manner: Manner,
        tools: Mapping[str, ToolInfo],
        taken_ids: Collection[str] = (),
    ) -> None:
        self.made: list[Call] = []
        self.ids = _unused_ids(taken_ids)
        self._context = context
        self._brief = brief
        self._manner = manner
        self._tools = tools
        self._vocabularies = {name: Vocabulary.of(tool) for name, tool in tools.items()}
        self._workspace = WorkspaceView(context)

    def next(self, must_call: bool = False) -> Proposal:
        now = self._situation()
        if now.odds is None or (now.is_plainly_done and not must_call):
            return Proposal()
        choice = self._choose(now, now.odds, must_call)
        if isinstance(choice, Proposal):
            return choice
        if not choice.fits():
            return Proposal()
        tool = self._tools[choice.tool]
        if tool.effect != "read" and (read := now.read_wanted_before(tool)):
            return self._fill(Choice(read.name), now)
        return self._fill(choice, now)

    def choose(self) -> ToolInfo:
        """The tool that fits best, even if none fits well."""
        now = self._situation()
        chosen = self._choose(now, now.odds, must_call=True) if now.odds else None
        if not isinstance(chosen, Choice):
            raise ModelError(f"the model chose none of {', '.join(self._tools)}. Try another.")
        return self._tools[chosen.tool]

    def _fill(self, choice: Choice, now: Situation) -> Proposal:
        """The calls of this tool that the request needs now."""
        tool = self._tools[choice.tool]
        if tool.name == sums.CALCULATOR:
            return self._sum(tool, now)
        arguments = self._arguments(tool, now)
        if arguments.lacking and not self._manner.guesses:
            name = arguments.lacking[0]
            return Proposal(lacking=f'What is {tool.name} to be given as "{name}"?')
        if not choice.fits(made_up=len(arguments.lacking) / max(len(arguments.required), 1)):
            return Proposal()
        if arguments.paths and (word := exception_in(now.material)):
            raise Abstain(f'it cannot leave files out, as "{word}" asks. Name those that are meant')
        if not arguments.narrowed:
            return Proposal([Call(next(self.ids), tool, {})])

        question = manners.which_arguments(self._brief.shown, self.made, tool)
        most = MOST_CALLS if now.material.may_ask_for_several else 1
        schema = self._manner.schema(arguments.narrowed, arguments.wanted, 1, most)
        reply = self._context.ask(self._messages([question], tool), schema=schema, raw=True)
        written = _argument_sets(reply)
        if not written:
            return self._unbound(reply, now)
        written = arguments.sifted(written)
        if read := self._read_that_gives_a_value(written[0], arguments, now):
            return self._fill(read, now)
        is_idle = now.adds_nothing(tool, written[0])
        if not choice.fits(made_up=1 if is_idle else arguments.share_made_up(written[0])):
            return Proposal()
        written = self._with_those_left_out(written, arguments, question, now)
        return Proposal(calls_for(written, arguments, self._tools, self.ids))

    def answer(self, schema: Schema, form: str = "") -> Any:
        """The model's answer to the request, from the calls' results. It is not validated."""
        question = manners.which_answer(self._brief.shown, self.made, form)
        messages = self._messages([question], answering=True)
        reply = self._context.ask(messages, schema=shapes.record({"answer": schema}), raw=True)
        written = replies.read(reply) or {}
        if "answer" not in written:
            raise _unusable(reply)
        return written["answer"]

    @property
    def material(self) -> Material:
        return self._situation().material

    def _situation(self) -> Situation:
        conventions = self._context.task.conventions
        return Situation(self._brief, conventions, self._tools, self._vocabularies, self.made[:])

    # Choosing

    def _choose(self, now: Situation, odds: Odds, must_call: bool) -> Choice | Proposal:
        """Words alone may settle on a read. For a write the model is always asked."""
        shortlist = [self._tools[name] for name in odds.overlaps]
        if must_call and len(shortlist) == 1:
            return Choice(shortlist[0].name)
        plain = odds.beyond_doubt
        if plain and self._tools[plain].effect == "read":
            return Choice(plain)

        options = list(odds.overlaps) if must_call else [*odds.overlaps, NONE]
        question = manners.which_tool(self._brief.shown, self.made, shortlist, not must_call)
        chosen = ask_which(self._context, self._messages([question]), odds, options)
        return self._unbound(chosen, now) if isinstance(chosen, str) else chosen

    def _read_that_gives_a_value(
        self, args: dict[str, Any], arguments: Arguments, now: Situation
    ) -> Choice | None:
        """A write's text that is made up, beside a file that nothing uses, was to come from it."""
        if arguments.tool.effect == "read" or now.unused_read:
            return None
        texts = [args.get(name) for name in arguments.required if name not in arguments.paths]
        if all(not isinstance(text, str) or text in now.material.quoted for text in texts):
            return None
        left_over = now.material.left_over([*now.used_values, *leaves_in(args)])
        if not set(left_over).intersection(now.material.paths):
            return None
        reads = {
            name: self._vocabularies[name].overlap(now.open_words)
            for name, tool in self._tools.items()
            if tool.effect == "read" and any(map(role_of, fields_of(tool.schema).values()))
        }
        chosen = self._choose(now, Odds.of(reads, 0), must_call=True) if reads else None
        return chosen if isinstance(chosen, Choice) else None

    # Filling in

    def _arguments(self, tool: ToolInfo, now: Situation) -> Arguments:
        parameters = fields_of(shapes.inlined(tool.schema))
        named_so_far = [value for value in now.used_values if isinstance(value, str)]
        places = replace(
            self._workspace.places(tool, now.material),
            to_come=named_so_far,
            retrying=now.values_that_failed,
        )
        paths = {}
        for name, parameter in parameters.items():
            if is_for_names(parameter):
                paths[name] = places.name_patterns
            elif role := role_of(parameter):
                paths[name] = places.options(role)
                is_any_file = role == "file" and tool.effect == "read" and not paths[name]
                if is_any_file and len(places.files or ()) <= MOST_FILES:
                    paths[name] = list(places.files or ())
        offers = {
            name: now.offers(parameter, planned_only=name in paths and tool.effect == "read")
            for name, parameter in parameters.items()
            if not is_for_names(parameter)
        }
        if places.sorts_by_answers or places.retries_a_file:  # the files are then settled
            offers = {name: offered for name, offered in offers.items() if name not in paths}
            return Arguments(tool, now.material, paths, offers)
        from_results = _taking_the_read(tool, parameters, now)
        return Arguments(tool, now.material, paths, offers, from_results)

    def _with_those_left_out(
        self, written: list[dict[str, Any]], arguments: Arguments, question: str, now: Situation
    ) -> list[dict[str, Any]]:
        """A small model stops after one call. It is asked again while like values are left over."""
        if now.has_work_for_another(arguments.tool):
            return written
        for _ in range(FOLLOW_UPS):
            used = list(leaves_in(written))
            left_over = now.material.left_over_like(used, besides=now.used_values)
            if not left_over:
                break
            so_far = self._manner.reply(arguments.tool, written, cases=())
            turns = [question, so_far, manners.which_others(left_over)]
            schema = self._manner.schema(arguments.narrowed, arguments.wanted, 0, MOST_CALLS)
            reply = self._context.ask(
                self._messages(turns, arguments.tool), schema=schema, raw=True
            )
            offered = [arguments.tidied(args) for args in _argument_sets(reply)]
            new = [args for args in offered if now.material.takes_up(args, left_over)]
            if not new:
                break
            written = arguments.sifted([*written, *new])
        return written

    def _sum(self, calculator: ToolInfo, now: Situation) -> Proposal:
        if len(now.operands) < 2:
            return Proposal(lacking="Which numbers is it to be worked out from?")
        question = manners.which_sum(self._brief.shown, self.made)
        orders = self._brief.orders
        pattern = sums.pattern_for(self._brief.request, now.operands)
        reply = sums.expression_for(question, pattern, self._manner, orders, self._context)
        expression = (replies.read(reply) or {}).get("expression")
        if not isinstance(expression, str):
            return self._unbound(reply, now)
        return Proposal(self._as_written(calculator, {"expression": expression}, now))

    # Talking to the model

    def _messages(
        self, turns: list[str], tool: ToolInfo | None = None, answering: bool = False
    ) -> list[wording.Message]:
        shown = examples.built_in(self._manner)
        if self.made and not answering:
            shown += examples.after_a_call()
        if tool:
            shown += examples.recalled(self._manner, tool, self._context.recall())
        return wording.messages(wording.lines(manners.ORDERS, self._brief.orders), shown, turns)

    def _unbound(self, reply: str, now: Situation) -> Proposal:
        """A server that holds the model to no schema may let it give a whole call, or an answer."""
        written = replies.read(reply) or {}
        if call := replies.call_in(written):
            unknown = ToolInfo(call.tool, "", {}, "read", free=True)  # it is refused by its name
            return Proposal(self._as_written(self._tools.get(call.tool, unknown), call.args, now))
        if "answer" in written:
            return Proposal(answer=written["answer"])
        raise _unusable(reply)

    def _as_written(self, tool: ToolInfo, args: dict[str, Any], now: Situation) -> list[Call]:
        whole = [offer for offer in now.offers({}) if not offer.each_of]
        offers = dict.fromkeys(args, whole)
        return calls_for([args], Arguments(tool, now.material, {}, offers), self._tools, self.ids)


def _taking_the_read(
    tool: ToolInfo, parameters: Mapping[str, Schema], now: Situation
) -> frozenset[str]:
    """The one argument of a write that the read before it must have been for, if that is plain."""
    read = now.unused_read
    if read is None or tool.effect == "read":
        return frozenset()
    required = {name: parameters[name] for name in tool.schema.get("required", ())}
    taking = [name for name, parameter in required.items() if offers_for(parameter, read)]
    files = [name for name in taking if role_of(required[name]) == "file"]
    others = [name for name in taking if not role_of(required[name])]
    if read.has_ended or now.material.unused_quotes(now.used_values):
        others = []  # the text may be a part of the result, or the request's own
    chosen = files or others
    return frozenset(chosen if len(chosen) == 1 else ())


def _argument_sets(reply: str) -> list[dict[str, Any]]:
    listed = (replies.read(reply) or {}).get("calls")
    return [args for args in listed if isinstance(args, dict)] if isinstance(listed, list) else []


def _unusable(reply: str) -> ModelError:
    return ModelError(f'the reply "{preview(reply)}" is no call and no answer. Try another model.')


def _unused_ids(taken: Collection[str]) -> Iterator[str]:
    """a to z, then a1 to z1, and so on."""
    for lap in itertools.count():
        for letter in string.ascii_lowercase:
            name = f"{letter}{lap}" if lap else letter
            if name not in taken:
                yield name
