"""Which other mentions a token sees, and the record of them on a Doc."""
