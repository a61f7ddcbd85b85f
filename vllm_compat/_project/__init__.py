"""A project's settings, pins, cache and package indexes. Lanes and commands share these."""
