"""From the tables that users bring to blocks of numbers."""
