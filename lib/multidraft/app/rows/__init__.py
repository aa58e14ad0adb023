"""Rows: each item of a job's input, with its latest answer, its status and its corrections."""
