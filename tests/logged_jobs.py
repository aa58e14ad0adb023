"""Writes decided requests into a real log, as a job's processes would, but with no process."""

from msgspec.structs import replace

from multidraft.app import feedback
from multidraft.checks import Judge
from multidraft.checks.request import check_request
from multidraft.deciding.policy import next_moves
from multidraft.formats import records as r
from multidraft.learning.track_records import LiveTrackRecord
from multidraft.log import Entry
from multidraft.story.story import Story
from multidraft.topology import load
from multidraft.topology.voices import NAMING, Voices

READER = "perception_1"
ACTION = "action.1"
MINE = """
import multidraft

def first(percept, context, value=4):
    return value

def second(percept, context):
    return 4

@multidraft.declare(uses_model=True)
def asks_the_model(percept, context):
    return context.answer(percept.text)

@multidraft.declare(uses_model=False, plans="never")
def needs_no_model(percept, context):
    return 4

def is_listed(answer, request):
    return str(answer) in (request.workspace / "listed.txt").read_text().split()

def is_the_price(answer, request):
    return [fact.value for fact in request.known("price")] == [answer]
"""


def write_topology(folder, *tables, name="job"):
    """The loaded topology. Its folder has the functions of MINE."""
    (folder / "mine.py").write_text(MINE)
    file = folder / f"{name}.toml"
    file.write_text("\n".join(tables), encoding="utf-8")
    return load(file)


class LoggedJob:
    """`former_voices` are the names that the seats get, if the rounds are to be of naming 1."""

    def __init__(self, store, topology, former_voices=None):
        self.store = store
        self.topology = topology
        self._former_voices = former_voices
        self._declared = self._append(
            Entry(r.TOPOLOGY, r.Declared(topology.digest, topology.to_dict()))
        )

    def decide(self, *answers, facts=(), **terms):
        """The story of a request in which each drafter gave its answer. Keywords are its terms."""
        request = f"request{self.store.log.heads().get(r.INPUT, 0)}"
        submitted = r.Submitted("q", self.topology.name, **terms)
        story = Story(self._append(Entry(r.INPUT, submitted, request)), (), self.store.log.file)
        opened = self._opened()
        self.write(story, ACTION, opened, self._declared.id)
        self.write(story, "percept.1", r.Perceived("q"))
        for seat, answer in zip(opened.seats, answers, strict=True):
            self._draft(story, seat, answer, facts)
        ((decision, _),) = next_moves(story.round, self.topology, submitted, self.track(), {}, None)
        self.write(story, ACTION, decision)
        self.write(story, ACTION, story.round.reply(decision))
        return story

    def correct(self, story, answer):
        feedback.give_answer(self.store, story, answer, "test")

    def track(self):
        """The record that Action would start with."""
        live = LiveTrackRecord(self.store.home, self.store.log, self.topology)
        live.close()
        return live.current()

    def weights(self):
        voices = Voices(self.topology)
        track = self.track()
        return [track.weight(voices.name(drafter)) for drafter in self.topology.reason_plan]

    def write(self, story, topic, record, cause=None):
        row = self._append(Entry(topic, record, story.id, 1, cause))
        story.add(row)
        return row

    def _opened(self):
        voices = Voices(self.topology)
        seats = [
            voices.seat(drafter, (READER,), self.topology.recipe(drafter.recipe))
            for drafter in self.topology.reason_plan
        ]
        if self._former_voices is None:
            return r.Opened(self.topology.digest, (READER,), tuple(seats), naming=NAMING)
        pairs = zip(seats, self._former_voices, strict=True)
        former_seats = tuple(replace(seat, voice=voice) for seat, voice in pairs)
        return r.Opened(self.topology.digest, (READER,), former_seats)

    def _draft(self, story, seat, answer, facts):
        def known(*names):
            asked = self.write(
                story, "query.action_1", r.Consulted("representation_1", names=names)
            )
            self.write(story, "representation.1", r.Recalled(facts=tuple(facts)), asked.id)
            return list(facts)

        drafted = r.Drafted(r.Slot(seat.by, READER), seat.voice, "answer", answer)
        draft = self.write(story, "candidate.1", drafted)
        request = check_request(story, READER, self.store.home.path.parent, known)
        self.write(story, ACTION, Judge(self.topology).judge(answer, request), draft.id)

    def _append(self, entry):
        with self.store.log.transaction() as transaction:
            return transaction.append(entry)
