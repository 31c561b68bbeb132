"""How this package compiles its inner loops."""

from numba import njit

# Reordering sums lets them vectorise. NaN and infinity keep their meaning, which we rely on.
kernel = njit(cache=True, fastmath={"reassoc", "contract", "arcp", "nsz"}, error_model="numpy")
