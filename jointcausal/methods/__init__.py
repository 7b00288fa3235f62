"""One short recipe for each method: a function from a `Problem` to `Findings`."""
