"""What every layer shares: options, results, errors and wording."""
