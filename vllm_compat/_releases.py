"""What we know of published vLLM releases."""

# The newest patch of each minor release that the adapters are tested on.
SUPPORTED = (
    "0.26.0",
    "0.27.1",
    "0.28.0",
    "0.29.0",
    "0.30.0",
    "0.31.0",
    "0.32.0",
    "0.33.0",
    "0.34.0",
    "0.35.0",
    "0.36.0",
)

# For a vLLM that pins no torch. Every supported release runs on it.
FALLBACK_TORCH = "2.13.0"

# From `_version.py` in the published files. A release's sdist and wheels are sometimes built
# from different commits.
RELEASE_OF_COMMIT = {
    "b8160878f": "0.20.0",
    "132765e35": "0.20.1",
    "f98b2747f": "0.20.1",
    "bc150f502": "0.20.2",
    "9da56fd18": "0.21.0",
    "ad7125a43": "0.21.0",
    "0b3ba88f1": "0.22.0",
    "0decac0d9": "0.22.1",
    "0fc695fc6": "0.23.0",
    "91df0fad4": "0.23.0",
    "ee0da84ab": "0.24.0",
    "dd10e03f9": "0.25.0",
    "752a3a504": "0.25.1",
    "f2654939e": "0.26.0",
    "ffd46bfab": "0.26.0",
    "4bdc8a788": "0.27.0",
    "6e448d0ea": "0.27.1",
    "2cf0a6915": "0.28.0",
    "98dff2a81": "0.29.0",
    "ced6857af": "0.30.0",
    "db9527a46": "0.31.0",
    "5df63a720": "0.32.0",
    "4ba787ec9": "0.33.0",
    "62d4bc3c7": "0.34.0",
    "4cc0dd4cb": "0.35.0",
    "770a0d5ea": "0.36.0",
}
