"""Calling a model: the client that every call passes (rule 16), and the servers behind it."""
