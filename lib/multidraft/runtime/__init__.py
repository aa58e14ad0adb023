"""Processes: the shared runner, the supervisor, and how they are found, woken and queried."""
