"""Models of one variable given its parents. `family` has their contract, and `model` offers them to a table."""
