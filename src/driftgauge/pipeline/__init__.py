"""Composing the stages into one run."""
