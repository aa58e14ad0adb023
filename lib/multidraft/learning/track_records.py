"""Rebuilding the track record from the log."""

from multidraft.deciding.track import TrackRecord
from multidraft.formats import records as r
from multidraft.log import Log, Row, scan


def learn_from(track: TrackRecord, log: Log, row: Row[r.Record]) -> None:
    """Take in what a row teaches, if anything. Seeing one twice changes nothing."""
    request = row.request or ""
    if isinstance(row.record, r.Decided):
        track.learn(request, row.record)
    elif isinstance(row.record, r.Feedback) and (decisions := log.about([request], [r.Decided])):
        track.learn(request, max(decisions, key=lambda each: each.round).record, row.record)


def track_record(log: Log, proofs: bool = True) -> TrackRecord:
    """Leaving out `proofs` spares a topology that has none from reading every decision."""
    track = TrackRecord()
    for topic in log.heads():
        if topic == r.INPUT or (proofs and topic.startswith("action.")):
            for row in scan(log, topic, kinds=[r.Feedback, r.Decided]):
                learn_from(track, log, row)
    return track
