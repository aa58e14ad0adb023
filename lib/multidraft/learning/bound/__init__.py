"""The statistics behind `[accept] max_error`. They are pure: see docs/reference/error-bound.md.

Only audit.py carries the guarantee, and drift.py watches rows that have none. The other modules
choose what a person does next. If they choose badly that costs checks, and never the bound.
"""
