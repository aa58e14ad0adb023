"""Builds a request's story row by row, with no log and no process."""

from collections import Counter

from multidraft.formats import records as r
from multidraft.log import Row
from multidraft.story.story import Story

READER = "perception_1"
ACTION = "action.1"


class StoryWriter:
    """Each voice has one instance, of the same name. Keywords are those of the submitted row."""

    def __init__(self, **terms):
        self._offsets = Counter()
        self._round = 0
        self.story = Story(self._row(r.INPUT, r.Submitted("q", "job", **terms), None))

    def _row(self, topic, record, cause):
        self._offsets[topic] += 1
        at = float(self._offsets.total())
        return Row(topic, self._offsets[topic], at, "request", self._round, cause, record, b"")

    def write(self, topic, record, cause=None):
        row = self._row(topic, record, cause)
        self.story.add(row)
        return row

    def apply(self, moves):
        """Write Action's moves."""
        for record, cause in moves:
            self.write(ACTION, record, cause)

    def open_round(self, *voices, observation=None):
        """A round in which the input has been read."""
        self._round += 1
        seats = tuple(r.Seat(voice, voice, (READER,)) for voice in voices)
        self.write(ACTION, r.Opened("digest", (READER,), seats, observation))
        self.write("percept.1", r.Perceived("q"))

    def draft(self, voice, value, form="answer"):
        """The draft's id."""
        drafted = r.Drafted(r.Slot(voice, READER), voice, form, value)
        return self.write(f"candidate.{voice}", drafted).id

    def decide(self, winner, outcome="unconfirmed"):
        voice = self.story.draft(winner).record.voice
        decided = r.Decided("it won", winner, outcome, ballots=(r.Ballot(winner, voice, "key"),))
        self.write(ACTION, decided)
