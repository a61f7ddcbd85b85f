"""Ties findings to the commits of vLLM that cause them."""
