"""Measure the packed charm beside its baselines. See docs/reference/performance.md."""
