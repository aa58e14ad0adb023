"""Plans: their shape, the gate, their revision, and the one way to carry them out."""
