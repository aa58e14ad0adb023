"""Accepting rows under `[accept] max_error` (rules 22 and 23). See docs/reference/error-bound.md.

pile.py looks rows and audits up, and verdicts.py writes what follows from them. auditing.py and
carrying.py say what follows, for a pile and for the rows that come after it.
"""
