"""The adaptive fit, which grows its own grid."""
