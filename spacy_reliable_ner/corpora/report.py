"""What the readers found and changed."""

from collections import Counter
from dataclasses import dataclass, field


@dataclass
class Report:
    files: int = 0
    # Each finding, with the number of files that it holds for.
    detected: Counter[str] = field(default_factory=Counter)
    # Each repair and each thing skipped, beginning with its file and line.
    changes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    dropped_labels: Counter[str] = field(default_factory=Counter)
