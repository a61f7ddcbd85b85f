"""The command line. It never imports or runs vLLM or the user's code."""
