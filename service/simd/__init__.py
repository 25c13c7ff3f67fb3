"""SIMD vectors for compiled code."""
