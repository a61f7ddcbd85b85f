"""What every command does with its arguments and with its answer."""
