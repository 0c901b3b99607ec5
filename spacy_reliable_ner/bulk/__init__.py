"""Tagging whole collections: the machinery behind `reliable-ner tag`."""
