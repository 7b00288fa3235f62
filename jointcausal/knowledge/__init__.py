"""What the user knows for certain: time order, and edges that cannot or must be there."""

from jointcausal.knowledge.constraints import Constraints, constrain, tier_order
from jointcausal.knowledge.stated import Knowledge, as_knowledge

__all__ = ["Constraints", "Knowledge", "as_knowledge", "constrain", "tier_order"]
