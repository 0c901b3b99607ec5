"""Print pip constraints: each library at the lowest version that setup.cfg allows.

Those with no lower bound, and those named as arguments, keep their version in requirements.txt.
"""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent


def lowest_versions(keep: list[str]) -> dict[str, str]:
    """Each library's version, by its name."""
    pins = re.findall(r"^([\w.-]+)==(\S+)", (ROOT / "requirements.txt").read_text(), re.MULTILINE)
    bounds = re.findall(
        r"^ +([\w.-]+)\S*?>=([\d.]+)", (ROOT / "setup.cfg").read_text(), re.MULTILINE
    )
    return dict(pins) | {name: version for name, version in bounds if name not in keep}


if __name__ == "__main__":
    for name, version in lowest_versions(sys.argv[1:]).items():
        print(f"{name}=={version}")
