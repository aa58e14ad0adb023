"""Teaching a job from answers that are known already. Nothing is drafted for such a row.

known.py pairs each input with its answer, and lesson.py puts the pairs on record.
"""
