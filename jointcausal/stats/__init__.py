"""Counts and covariances, and the tests and scores built on them."""
