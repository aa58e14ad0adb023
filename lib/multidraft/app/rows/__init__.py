"""Rows: each item of a job's input, with its latest answer, its status and its corrections.

row.py says what a row is, tables.py derives the rows from the log, and index.py looks them up.
"""
