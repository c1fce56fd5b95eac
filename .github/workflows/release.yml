# A tag such as v1.2.0 makes a draft release. docs/releases.md names the variable and secrets.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

env:
  DOWNLOADS: ${{ github.server_url }}/${{ github.repository }}/releases/latest/download

jobs:
  ci:
    uses: ./.github/workflows/ci.yml

  crates:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install
      - run: cargo xtask release "${GITHUB_REF_NAME#v}"
      - name: Check that the tag's version was committed
        run: git diff --exit-code

  archive:
    strategy:
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install
      - run: cargo xtask dist --url "$DOWNLOADS" --public-key "$PUBLIC_KEY"
        env:
          PUBLIC_KEY: ${{ vars.MINISIGN_PUBLIC_KEY }}
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.os }}
          path: target/dist/*.tar.gz

  sign:
    needs: [ci, crates, archive]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - run: rustup toolchain install
      - name: Build xtask before the secrets are in reach
        run: cargo build --locked --package xtask
      - name: Sign, with the key that the archives trust
        run: |
          cargo xtask dist --no-build --out dist --url "$DOWNLOADS" --key <(printenv SECRET_KEY)
          grep --quiet --fixed-strings --line-regexp "$PUBLIC_KEY" dist/minisign.pub
        env:
          PUBLIC_KEY: ${{ vars.MINISIGN_PUBLIC_KEY }}
          SECRET_KEY: ${{ secrets.MINISIGN_SECRET_KEY }}
          NUR_DIST_PASSWORD: ${{ secrets.MINISIGN_PASSWORD }}
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --notes-file CHANGELOG.md dist/*
        env:
          GH_TOKEN: ${{ github.token }}
