"""The spaCy component: all that `spacy.load` and `spacy train` need."""
