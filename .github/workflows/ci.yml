name: ci

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: read

env:
  # Lanes need no GPU, and a CUDA torch would fill the runner's disk.
  UV_TORCH_BACKEND: cpu

jobs:
  plan:
    runs-on: ubuntu-latest
    outputs:
      sessions: ${{ steps.list.outputs.sessions }}
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      - id: list
        name: List the default sessions, one for each lane among them
        shell: bash
        run: |
          sessions=$(./nox.sh --list --json | jq --compact-output 'map(.session)')
          echo "sessions=$sessions" >> "$GITHUB_OUTPUT"

  session:
    needs: plan
    name: ${{ matrix.session }}
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        session: ${{ fromJSON(needs.plan.outputs.sessions) }}
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          # The last one runs nox.
          python-version: |
            3.10
            3.14
            3.15
      - run: ./nox.sh -s "$SESSION"
        env:
          SESSION: ${{ matrix.session }}

  registry:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      - run: sudo apt-get update && sudo apt-get install --yes docker-registry
      - run: ./nox.sh -s registry

  upstream-head:
    if: github.event_name == 'schedule' || github.event_name == 'workflow_dispatch'
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      - run: ./nox.sh -s main
        env:
          VLLM_COMPAT_PIN_MAIN: git+https://github.com/vllm-project/vllm.git@main
