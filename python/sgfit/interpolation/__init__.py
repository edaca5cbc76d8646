"""Interpolation of a function that is costly to call: section 4 of Hegland (2003)."""
