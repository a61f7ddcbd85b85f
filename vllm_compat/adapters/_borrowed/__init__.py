"""Cuts the part that an adapter stands in for out of the installed vLLM's own method.

The part then runs as a function of its own, so it does whatever that vLLM does. A method that
cannot be cut with certainty is refused. vLLM itself is never changed.
"""
