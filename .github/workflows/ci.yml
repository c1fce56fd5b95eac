name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  check:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - name: Allow the namespaces that the sandbox's tests use
        if: runner.os == 'Linux'
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - name: Install the programs that the sandbox's tests run
        if: runner.os == 'Linux'
        run: sudo apt-get update && sudo apt-get install --yes default-jdk-headless git-lfs tmux
      - run: rustup toolchain install
      - run: cargo xtask ci

  lints:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: rustup toolchain install
      - run: cargo xtask interop release-lints
