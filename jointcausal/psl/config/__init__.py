"""Run a JSON configuration of the reference implementation, PSL 2.4."""

from jointcausal.psl.config.job import Job

__all__ = ["Job"]
