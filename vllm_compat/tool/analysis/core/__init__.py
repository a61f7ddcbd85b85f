"""What the evaluator works on: a vLLM, the plugin, their sides, values and uses."""
