"""From Docs to tokens, sentences, layout and windows."""
