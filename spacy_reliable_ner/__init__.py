"""A spaCy name tagger that weighs word vectors, reads other mentions and shows its evidence."""
