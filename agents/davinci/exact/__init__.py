"""Ground truth for small two-seat games: the whole tree, the best response to any policy, and the equilibrium."""
