"""Adversarial validation: a classifier that tells two tables apart, and its weights."""
