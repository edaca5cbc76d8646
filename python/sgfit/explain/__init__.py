"""Reading a fitted model: indices, tables, summaries, plots and SQL."""
