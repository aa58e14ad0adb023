"""The Python API: `multidraft.open` and the `Mind` that it returns."""
