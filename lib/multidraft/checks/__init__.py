"""Judging one answer, and the built-in checks, whose options are the keys of a [[check]] table."""

from multidraft.checks.judge import Judge, comparer, label

__all__ = ["Judge", "comparer", "label"]
