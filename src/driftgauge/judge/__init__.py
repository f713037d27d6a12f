"""Bounds, statuses and onsets."""
