"""Adjacencies by tests of independence, and the triples that tell their directions."""
