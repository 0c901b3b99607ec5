"""What depends on a word alone: vectors, counts, word pieces and terms."""
