"""Between scores and spans: the tag scheme, constraints and the lattice."""
