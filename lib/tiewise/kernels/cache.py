"""Numba's disk cache, made to follow the whole package's source.

Numba watches only the file that a kernel is in, yet compiles into it the kernels and constants
that it uses from other files.
"""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from numba.core.caching import FunctionCache, IndexDataCacheFile

from tiewise.kernels.cache_key import source_digest


class PackageCache(FunctionCache):  # type: ignore[misc]
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        # Numba saves its index before the code, so under a reused name another worker could load
        # the old code in between.
        self._name_on_disk = f"{self._impl.filename_base}.{source_digest()[:16]}"
        stamp = self._impl.locator.get_source_stamp()
        self._cache_file = IndexDataCacheFile(self.cache_path, self._name_on_disk, stamp)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        """Save the compiled kernel, and remove what other sources left of it."""
        super().save_overload(signature, compiled)
        kernel = self._name_on_disk.partition("-")[0]
        for file in Path(self.cache_path).glob(f"{kernel}-*.nb[ci]"):
            if source_digest()[:16] not in file.name:
                with suppress(OSError):
                    file.unlink()
