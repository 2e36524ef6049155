"""Benchmark grids and the reproductions of the three studies."""
