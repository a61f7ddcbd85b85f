"""Real schedulers on made-up traffic. Importing a module of this package imports vLLM."""
