"""The predictor, which turns tokens into a lattice and never changes."""
