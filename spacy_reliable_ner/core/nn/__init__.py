"""The network. Nothing here knows about spaCy."""
