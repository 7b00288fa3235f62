"""From a user's file, frame or array to the typed table that the methods read."""

from jointcausal.table.columns import Column
from jointcausal.table.facts import clean_facts, read_facts
from jointcausal.table.model import Table
from jointcausal.table.preparing import prepare
from jointcausal.table.reading import read_table

__all__ = ["Column", "Table", "clean_facts", "prepare", "read_facts", "read_table"]
