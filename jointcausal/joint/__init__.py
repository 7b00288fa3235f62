"""Joint inference: evidence and rules over the causal predicates, solved together."""
