"""Changes to a user's files."""
