"""A job's memory faculties, driven in the test's own process over a real log."""

import itertools
import threading

from multidraft.app import memory
from multidraft.app.request_store import RequestStore
from multidraft.deciding.claims import same_key
from multidraft.episodic import Episodic
from multidraft.formats import records as r
from multidraft.log import Entry, open_log
from multidraft.log.caller import Caller
from multidraft.memory.client import MemoryClient
from multidraft.representation import Representation
from multidraft.runtime.services import ProcessServices
from multidraft.short_term import ShortTerm
from multidraft.story.story import stories
from multidraft.topology import load
from tests.world import drafter

COMPONENTS = {"short_term": ShortTerm, "episodic": Episodic, "representation": Representation}
QUERIES = "query.reason_plan_1"


class Job:
    """Writes the rows that the other processes would, and stands for a drafter's process."""

    name = "reason_plan_1"

    def __init__(self, world, *tables):
        self._world = world
        self._numbers = itertools.count(1)
        self.log = open_log(world.home, on_commit=self._serve_query)
        self.store = RequestStore(world.home)
        self.down = set()  # the names of faculties that are not running
        self.silent = set()  # and of those that run, but do not answer
        self.start(*tables)

    def start(self, *tables):
        """Start, or start again, the faculties of a topology with these tables."""
        self.topology = topology = load(self._world.topology(drafter("direct"), *tables))
        declared = r.Declared(topology.digest, topology.to_dict())
        self._declaration = self._append(Entry(r.TOPOLOGY, declared))
        self.faculties = {}
        for instance in (*topology.short_term, *topology.episodic, *topology.representation):
            services = ProcessServices(instance.name, self._world.home, self.log, topology)
            self.faculties[instance.name] = COMPONENTS[instance.kind](services, instance)

    def close(self):
        self.store.close()
        self.log.close()

    def is_alive(self, instance):
        return instance not in self.down

    def _serve_query(self, marks):
        if (QUERIES, r.Consulted.kind) not in marks:
            return
        query = self.log.tail(QUERIES, 1)
        for name, faculty in self.faculties.items():
            if name not in self.silent:
                for reply in list(faculty.handle(query)):
                    self._append(reply)

    def tick(self, times=1, now=0.0):
        for _ in range(times):
            for faculty in self.faculties.values():
                for write in faculty.tick(now):
                    with self.log.transaction() as transaction:
                        write(transaction)

    # What happens to requests

    def _append(self, entry):
        with self.log.transaction() as transaction:
            return transaction.append(entry)

    def submit(self, text, job="job", **terms):
        """The new request's id."""
        request = f"request-{next(self._numbers)}"
        self._append(Entry(r.INPUT, r.Submitted(text, job, **terms), request))
        return request

    def answered(self, text, answer="guess", outcome="agreed", **terms):
        """The id of a new request that has been given this answer."""
        request = self.submit(text, **terms)
        opened = r.Opened(self.topology.digest, readers=(), seats=())
        self._append(Entry("action.1", opened, request, 1, self._declaration.id))
        ballot = r.Ballot("candidate.1:1", "voice", same_key(answer))
        decided = r.Decided("it won", ballot.draft, outcome, ballots=(ballot,))
        self._append(Entry("action.1", decided, request, 1))
        self._append(Entry("action.1", r.Replied("done", answer), request, 1))
        return request

    def confirmed(self, text, answer, **terms):
        """The id of a new request whose answer has been corrected to this one."""
        request = self.answered(text, **terms)
        self.correct(request, answer)
        return request

    def correct(self, request, answer):
        self._append(Entry(r.INPUT, r.Feedback("test", answer, same_key(answer)), request))

    def mark_wrong(self, request):
        self._append(Entry(r.INPUT, r.Feedback("test"), request))

    def observed(self, facts, trusted=False):
        """The id of a new request in which the tool "probe" has shown these facts."""
        request = self.submit("a plan")
        began = r.ToolBegan("probe", "read", "binding", trusted=trusted)
        intent = self._append(Entry("tool.action_1", began, request, 1))
        self._append(Entry("tool.action_1", r.ToolEnded(facts=facts), request, 1, intent.id))
        return request

    def story(self, request):
        return stories(self.log, [request])[request]

    # What a drafter and a user can ask

    def client(self, text, **terms):
        """Memory as a drafter of a new request has it."""
        request = self.submit(text, **terms)
        return MemoryClient(self, Caller(request, 1, "", threading.Event()), self.story(request))

    def tell(self, name, value):
        memory.tell(self.store, self.topology, name, value)

    def facts(self, query=""):
        return memory.facts(self.store, self.topology, query)

    def recall(self, query, confirmed=False):
        return memory.recall(self.store, self.topology, query, 9, confirmed).episodes

    def forget(self, request):
        memory.forget_request(self.store, self.story(request))

    def forget_fact(self, name):
        memory.forget_fact(self.store, self.topology, name)
