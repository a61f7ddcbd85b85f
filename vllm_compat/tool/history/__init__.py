"""Questions about a range of vLLM's commits."""
