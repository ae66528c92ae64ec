"""Lets every installed copy of tiewise use one Numba cache, which is keyed by source text."""

import os
from pathlib import Path

from numba.core.caching import InTreeCacheLocator


class Locator(InTreeCacheLocator):
    def get_cache_path(self):
        inside = self._py_file.rpartition("/tiewise/")[2]
        return str(Path(os.environ["SHARED_KERNELS"], inside).with_name("__pycache__"))
