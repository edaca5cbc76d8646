"""Whole fits beside their peers: ``python -m benches --help``."""
