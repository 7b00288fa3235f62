"""Tests and rules as potentials over Adj and Causes, and their way to a graph."""
