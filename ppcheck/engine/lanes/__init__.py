"""Kernels written in Python and compiled to SIMD code, in which each lane is one replicate."""
