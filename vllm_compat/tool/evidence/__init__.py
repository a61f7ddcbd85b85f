"""Questions about vLLM's code that several rules ask."""
