"""Compiling a loop on first use, and keeping the machine code. Importing this loads numba.

numba's own cache ignores a folder that it cannot write to, raises on a full disk, and misses a
change to any file but the function's own. This one takes its place, in the same folders.
"""

import hashlib
import pickle
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, compiler, config, runtime, serialize

_RELATIVE_IMPORT = re.compile(rb"^from (\.+)([\w.]+) import", re.MULTILINE)
_CHECKSUM_BYTES = 32


def compiled(function: Callable) -> Any:
    """A decorator that compiles with numba on first use, and keeps the machine code."""
    dispatcher: Any = numba.njit(function, nogil=True, error_model="numpy")
    with suppress(OSError):  # With no source files, each process compiles for itself.
        dispatcher._cache = _MachineCode(function)
    return dispatcher


class _MachineCode(caching.NullCache):
    """A file for each signature and processor, which starts with a checksum of itself, the sources
    and numba's version. So one that is stale or half written is passed over."""

    def __init__(self, function: Callable) -> None:
        source = function.__code__.co_filename
        self._name = f"{function.__name__}.{sys.implementation.cache_tag}"
        self._stamp = numba.__version__.encode() + _sources(Path(source))
        # NUMBA_CACHE_DIR if it is set, then beside the source, then the user's cache folder.
        locators: Any = caching.CacheImpl._locator_classes[0 if config.CACHE_DIR else 1 : 3]  # type: ignore[attr-defined]
        self._folders = [Path(each(function, source).get_cache_path()) for each in locators]

    def load_overload(self, signature: Any, context: Any) -> Any:
        for path in self._paths(signature, context):
            with suppress(OSError):
                content = path.read_bytes()
                if content[:_CHECKSUM_BYTES] == self._checksum(code := content[_CHECKSUM_BYTES:]):
                    runtime.rtsys.initialize(context)  # The rest of numba is only for compiling.
                    return compiler.CompileResult._rebuild(context, *pickle.loads(code))
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        code = serialize.dumps(result._reduce())
        for path in self._paths(signature, result.target_context):
            with suppress(OSError):
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(self._checksum(code) + code)
                return

    def _paths(self, signature: Any, context: Any) -> list[Path]:
        variant = hashlib.sha256(repr((signature, context.codegen().magic_tuple())).encode())
        return [each / f"{self._name}.{variant.hexdigest()[:16]}.bin" for each in self._folders]

    def _checksum(self, code: bytes) -> bytes:
        return hashlib.sha256(self._stamp + code).digest()


def _sources(path: Path) -> bytes:
    """A module's text, and that of every module of its package that it draws on."""
    text = path.read_bytes()
    for dots, name in _RELATIVE_IMPORT.findall(text):
        text += _sources(path.parents[len(dots) - 1] / f"{name.decode().replace('.', '/')}.py")
    return text
