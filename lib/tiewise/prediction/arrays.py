"""Narrow integer arrays, which keep the learners' data in the processor's cache."""

import numpy as np
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]
Codes = NDArray[np.uint16]
Indices = NDArray[np.uint32]
