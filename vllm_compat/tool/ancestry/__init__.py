"""Which commit a build was made from, and whether its history has a change."""
