"""Mergeable summaries of rows, and what is ordinary in a reference."""
