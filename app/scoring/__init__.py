"""Compare sets of flights: the paper's metrics, realism and encounters."""
