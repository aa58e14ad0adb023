"""Batches: reading an input's rows, having each answered, and writing the results.

run.py is the entry. sources.py reads the rows, and batch.py feeds them to the running topology.
"""
