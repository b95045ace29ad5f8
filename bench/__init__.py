"""Benchmarks, and the loaders that the tests share with them."""
