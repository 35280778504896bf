"""Compiling the benchmarks, on a compute node and for its processors."""
