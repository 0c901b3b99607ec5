"""Pseudonymising files and texts. What cannot be vouched for is hidden, or left out and reported.

1. Decode a file into pieces of text: `files`, `mail`, `markup` and `columns`.
2. Find spans in a plain view of them: `view`, `finding`, `shapes`, `spellings` and `rules`.
3. Name each span: `validators` for its kind, and `names` for its stand-in.
4. Write a new file from the edited pieces: `editing` and `job`.
"""

from .job import redact, redact_texts

__all__ = ["redact", "redact_texts"]
