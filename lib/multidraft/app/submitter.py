"""Taking in requests for one topology, whoever keeps that running."""

import secrets
from typing import Any

import msgspec

from multidraft.app import memory as local
from multidraft.app.inputs import Input, make_input
from multidraft.app.request_store import RequestStore
from multidraft.base.errors import InputError, choices
from multidraft.base.home import Home
from multidraft.base.values import storable
from multidraft.formats import records as r
from multidraft.formats.plan.shape import Plan
from multidraft.runtime.peers import Peers
from multidraft.story.story import Story
from multidraft.topology import Topology
from multidraft.topology.recipes.choice import check_wish
from multidraft.topology.spec import ANSWERING


class Submitter(RequestStore):
    def __init__(self, home: Home, topology: Topology) -> None:
        super().__init__(home)
        self.topology, self.backlog = topology, topology.limits.backlog

    def ask(
        self,
        given: Input,
        to: str | None = None,
        require: r.Outcome | None = None,
        min_confidence: float | None = None,
        request: str | None = None,
        **terms: Any,
    ) -> str:
        """`terms` are further fields of the submitted row."""
        if require not in (None, *r.OUTCOMES):
            raise InputError(f'"{require}" is no outcome. {choices(str(require), r.OUTCOMES)}')
        if min_confidence is not None and not 0 <= min_confidence <= 1:
            raise InputError(f"a confidence of {min_confidence} cannot be. Give one from 0 to 1.")
        strategies = {each.strategy for each in self.topology.reason_plan}
        if terms.get("plan_only") and strategies <= ANSWERING and Peers(self.home).running():
            raise InputError('no voice drafts plans. Add [[reason_plan]] strategy = "planner".')
        check_wish(self.topology, terms.get("recipe"), terms.get("family"))
        if (name := terms.get("conversation")) is not None:
            if not isinstance(name, str) or not 0 < len(storable(name, "its name")) <= 200:
                raise InputError("a conversation's name is text of up to 200 characters. Give one.")
            local.require(self.topology, "short_term")
        request = request or secrets.token_hex(8)
        submitted = r.Submitted(
            job=self.topology.name,
            to=None if to is None else self._reader(str(to)),
            require=require,
            min_confidence=min_confidence,
            **vars(given),
            **terms,
        )
        self.submit({request: submitted})
        return request

    def run(self, plan: Plan, **terms: Any) -> str:
        """For a plan that `prepared` has passed."""
        given = make_input(plan.objective or "a written plan", None, self.topology.limits)
        return self.ask(given, plan=plan.to_dict(), **terms)

    def retry(self, story: Story, recipe: str | None) -> str:
        was = story.submitted
        if not story.finished:
            raise InputError(f"request {story.id} has not finished. Wait for it, or cancel it.")
        if story.pruned:
            raise InputError(f"the input of request {story.id} was pruned. Ask it anew.")
        self._require_own(story)
        begun = (row.record for row in story.step_history.calls.values())
        again = msgspec.structs.replace(
            was,
            batch=False,
            via="a row of a batch" if was.batch else was.via,
            recipe=recipe or was.recipe,
            family=None if recipe else was.family,
            retry_of=story.id,
            retries=was.retries + 1,
            made=tuple(sorted({*was.made, *(e.binding for e in begun if e.effect != "read")})),
        )
        check_wish(self.topology, again.recipe, again.family)
        # A batch finds its rows by the start of their ids.
        request = (story.id[:8] if was.row else secrets.token_hex(4)) + secrets.token_hex(4)
        self.submit({request: again})
        return request

    def _require_own(self, story: Story) -> None:
        if story.submitted.job != self.topology.name:
            raise InputError(
                f'request {story.id} is for the topology "{story.submitted.job}". '
                "Name its file with -t, or the built-in one with -t default."
            )

    def _reader(self, to: str) -> str:
        cards = Peers(self.home).live_processes()
        known = {
            process_info.instance["id"]
            for process_info in cards
            if process_info.kind == "perception"
        }
        known |= {reader.id for reader in self.topology.perception}
        for name in (to, to.removeprefix("perception_")):
            if name in known:
                return name
        raise InputError(
            f'there is no Perception instance "{to}". Use {" or ".join(sorted(known))}.'
        )
