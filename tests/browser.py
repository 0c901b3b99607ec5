"""Opening a page in headless Chromium. The page reports through `<pre id="seen">`, as JSON."""

import json
import os
import re
import shutil
import subprocess
from html import unescape

import pytest

BROWSER = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
needs_browser = pytest.mark.skipif(BROWSER is None, reason="Chromium is not on PATH")


def browse(html, folder, address=""):
    page = folder / "page.html"
    page.write_text(html, encoding="utf-8")
    flags = [
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        # Virtual time waits only for frames in the page's own process.
        "--disable-features=IsolateSandboxedIframes",
        "--virtual-time-budget=2000",
        f"--user-data-dir={folder / 'profile'}",
    ]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags.append("--no-sandbox")
    command = [BROWSER, *flags, "--dump-dom", page.as_uri() + address]
    dom = subprocess.run(command, capture_output=True, check=True, timeout=120).stdout.decode()
    return json.loads(unescape(re.search('<pre id="seen">(.*?)</pre>', dom, re.DOTALL)[1]))
