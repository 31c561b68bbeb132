"""How this package compiles its inner loops.

numba's cache notices a change to a kernel's own file only. After changing a constant or a kernel
that other files' kernels use, delete the `__pycache__` folders.
"""

from numba import njit

# Reordering sums lets them vectorise. NaN and infinity keep their meaning, which we rely on.
kernel = njit(cache=True, fastmath={"reassoc", "contract", "arcp", "nsz"}, error_model="numpy")
