"""Which rows a person should see next, in a job that learns or has an error bound.

Choosing badly here costs checks, and never the bound: that rests on app/bounding/ alone.
"""
