"""Searches for a graph: by tests, by a penalised fit, and by score."""
