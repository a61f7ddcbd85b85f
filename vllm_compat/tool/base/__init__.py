"""What all of the command line uses. It knows nothing of vLLM."""
