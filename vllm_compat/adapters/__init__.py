"""One module for each part of vLLM whose contract has changed between supported releases.

Importing one imports neither vLLM nor torch.
"""
