"""What a plugin's code means on one vLLM: which branches run, and what of vLLM they use."""
