"""The search for hidden causes: factors of many columns, and ties between the noise of a few."""
