"""Runs git, and turns its output into data."""
