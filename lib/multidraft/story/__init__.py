"""One request's rows, joined: its rounds, its plan's state and its result."""
