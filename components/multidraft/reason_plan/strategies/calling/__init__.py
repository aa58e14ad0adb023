"""The one narrowed way to make a tool call. `caller.py` reads from top to bottom."""
