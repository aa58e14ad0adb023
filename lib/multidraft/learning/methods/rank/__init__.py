"""Learns to rank the spans that a document prints, for each field, by their words and layout."""

from multidraft.learning.methods.rank.ranker import Ranker

__all__ = ["Ranker"]
