"""The record of past runs: the store, incidents and notifications."""
