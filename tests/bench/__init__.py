"""Measure the packed charm beside its baselines. docs/performance.md gives each method."""
