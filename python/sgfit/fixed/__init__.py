"""The fit on one grid that is given, or chosen by cross-validation."""
