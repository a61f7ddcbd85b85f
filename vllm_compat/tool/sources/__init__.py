"""Where source comes from: a vLLM release, directory, archive or commit, and a plugin's files."""
