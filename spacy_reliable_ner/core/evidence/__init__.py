"""Which other mentions a token sees: in its document, and in the corpus index."""
