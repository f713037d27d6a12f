"""Why it changed: everything that fits a model."""
