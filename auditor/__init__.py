"""Predict what the dynamic loader will do, and find BLAS and OpenMP conflicts, without running anything."""

__version__ = "0.1.0"
