class CompatError(Exception):
    """Base of every error that vllm-compat raises."""


class VersionError(CompatError, ValueError):
    """A version is malformed, or does not answer the question asked of it."""
