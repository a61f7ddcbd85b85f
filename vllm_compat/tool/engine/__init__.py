"""Runs the rules over a plugin, and keeps or accepts their findings."""
