"""What each voice has earned and cost, and how well confidence has foretold feedback."""

from collections import defaultdict
from contextlib import closing
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict

from multidraft.app.evaluation.contributions import Contributions, VoiceTotal
from multidraft.app.evaluation.scoring import bin_of, calibration_error, share
from multidraft.app.request_store import RequestStore
from multidraft.deciding.track import TrackRecord
from multidraft.learning.track_records import Forecast, TrackRecords


class CalibrationBin(Struct, frozen=True):
    confidence: float  # the mean
    right: float  # the share
    count: int


class Calibration(Struct, frozen=True):
    error: float | None
    bins: list[CalibrationBin]  # those that are not empty, from the least confident up


def voice_stats(store: RequestStore, job: str | None) -> list[dict[str, Any]]:
    """One entry for each voice of the job, or of every job, as `stats --json` prints it."""
    with closing(Contributions(store.home, store.log)) as contributions:
        totals = contributions.totals(job)
    with closing(TrackRecords(store.home, store.log)) as records:
        tracks = {name: records.of(name) for name in {total.job for total in totals}}
    return [_entry(total, tracks[total.job]) for total in totals]


def calibration(store: RequestStore, job: str) -> Calibration:
    with closing(TrackRecords(store.home, store.log)) as records:
        forecasts = records.forecasts(job)
    binned = defaultdict(list)
    for forecast in forecasts:
        binned[bin_of(forecast.confidence)].append(forecast)
    bins = [_bin(binned[number]) for number in sorted(binned)]
    return Calibration(calibration_error(forecasts), bins)


def _entry(total: VoiceTotal, track: TrackRecord) -> dict[str, Any]:
    score = track.score(total.voice)
    return {
        "job": total.job,
        "voice": total.voice,
        "by": total.by,
        **asdict(total.contribution),
        "model_seconds": round(total.contribution.model_seconds, 1),
        "labelled": round(score.count),
        "hit_rate": share(score.right, score.count),
        "weight": round(track.weight(total.voice), 2),
    }


def _bin(forecasts: list[Forecast]) -> CalibrationBin:
    count = len(forecasts)
    confidence = sum(forecast.confidence for forecast in forecasts) / count
    right = sum(forecast.right for forecast in forecasts) / count
    return CalibrationBin(confidence, right, count)
