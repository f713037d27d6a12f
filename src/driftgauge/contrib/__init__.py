"""Readers for the folders of other projects."""
