"""Checking a log against the rules that it was to be written by."""
