- id: vllm-compat-check
  name: vllm-compat check
  description: Show what moving to another vLLM breaks in this plugin
  entry: vllm-compat check
  language: python
  # pre-commit installs the package without extras.
  additional_dependencies: [".[cli]"]
  # An edit can break another file, and unchanged files come from the cache.
  pass_filenames: false
  # A moved pin or a deleted file changes the answer too.
  always_run: true
