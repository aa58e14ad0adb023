"""Choosing among the values that earlier answers had, by the words of the whole input."""
