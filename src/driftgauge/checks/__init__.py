"""Feed rules, bounds, statuses and onsets."""
