"""Greedy equivalence search (Chickering 2002), with the caching that makes it fast (Ramsey 2017)."""
