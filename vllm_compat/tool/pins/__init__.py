"""Pins: where they stand in a project, whether they hold, and which build to pin."""
