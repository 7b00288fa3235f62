"""Greedy equivalence search (Chickering 2002), with the caching that makes it fast (Ramsey 2017)."""

from jointcausal.search.fges.method import fges

__all__ = ["fges"]
