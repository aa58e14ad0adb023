"""Of some rows, those that teach most."""

import heapq
from collections.abc import Iterable, Sequence

from multidraft.app.reviewing.prospects import Prospect
from multidraft.app.rows.index import RowIndex
from multidraft.learning.bound.teaching import RANDOM_EVERY, SHORTLIST, varied

MOST_VARIED = 200  # comparing them takes their square in time


def least_sure(prospects: Iterable[Prospect], count: int) -> list[Prospect]:
    """Equal scores come in an order that looks random, since an input may be sorted by label."""
    return heapq.nsmallest(count, prospects, key=lambda one: (one.score, one.lot))


def most_instructive(index: RowIndex, prospects: Sequence[Prospect], count: int) -> list[Prospect]:
    """Unsure ones that are unlike each other, and a few by lot. The same rows until one is seen."""
    if count > MOST_VARIED:
        return least_sure(prospects, count)
    by_lot = heapq.nsmallest(count // RANDOM_EVERY, prospects, key=lambda one: one.lot)
    taken = {one.row_id for one in by_lot}
    others = [one for one in prospects if one.row_id not in taken]
    shortlist = least_sure(others, SHORTLIST * count)
    texts = index.texts([one.row_id for one in shortlist])
    places = varied([texts.get(one.row_id, "") for one in shortlist], count - len(by_lot))
    return [shortlist[place] for place in places] + by_lot
