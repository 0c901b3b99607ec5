"""Training or importing word vectors, with the corpus counts that say how far to trust them."""
