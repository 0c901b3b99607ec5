"""From Docs to the arrays that the network reads."""
