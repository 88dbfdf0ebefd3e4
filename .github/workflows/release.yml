# A tag such as v0.1.0 drafts a release with the command and the wheel for each platform, and the sdist.
# A run started by hand only builds and tries them. Nothing is sent to crates.io or PyPI.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  CARGO_INCREMENTAL: "0"
  # Every platform must give these very digits for the example.
  EXPRESSION: sum(((y - model) / sigma)**2)
  ANSWER: "187.5150544482812"

jobs:
  build:
    name: ${{ matrix.target }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        include:
          - { target: x86_64-unknown-linux-gnu, runner: ubuntu-22.04 }
          - { target: aarch64-unknown-linux-gnu, runner: ubuntu-22.04-arm }
          - { target: aarch64-apple-darwin, runner: macos-15 }
          - { target: x86_64-pc-windows-msvc, runner: windows-2025 }
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"

      - name: Install Rust
        run: |
          rustup toolchain install stable --profile minimal --target "$TARGET" --no-self-update
          rustup default stable

      - name: Build, try and pack the command
        run: |
          cargo build --locked --release -p isofold-cli --target "$TARGET" --target-dir "$RUNNER_TEMP/command"
          suffix=
          if [ "$RUNNER_OS" = Windows ]; then suffix=.exe; fi
          name=isofold-$TARGET
          mkdir -p dist "$name/completions"
          cp "$RUNNER_TEMP/command/$TARGET/release/isofold$suffix" README.md LICENSE-APACHE LICENSE-MIT "$name"
          cp -R docs "$name"
          isofold=$name/isofold$suffix
          "$isofold" eval "$EXPRESSION" examples/measurements.csv --device all | grep -F "$ANSWER"
          if [ "$GITHUB_REF_TYPE" = tag ]; then test "$("$isofold" --version)" = "isofold ${GITHUB_REF_NAME#v}"; fi
          "$isofold" completions bash >"$name/completions/isofold.bash"
          "$isofold" completions zsh >"$name/completions/_isofold"
          "$isofold" completions fish >"$name/completions/isofold.fish"
          "$isofold" completions powershell >"$name/completions/isofold.ps1"
          if [ "$RUNNER_OS" = Windows ]; then 7z a "dist/$name.zip" "$name"; else tar -czf "dist/$name.tar.gz" "$name"; fi

      - name: Build the wheel
        uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          manylinux: "2_28"
          args: --locked --release --out dist

      - name: Try the wheel
        run: |
          wheels=(dist/*-abi3-*.whl)
          python -m pip install "${wheels[0]}[test]"
          isofold eval "$EXPRESSION" examples/measurements.csv | grep -F "$ANSWER"
          pytest python/tests

      - uses: actions/upload-artifact@v5
        with:
          name: ${{ matrix.target }}
          path: dist/*
          if-no-files-found: error

  sdist:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: PyO3/maturin-action@v1
        with:
          command: sdist
          args: --out dist
      - name: Build from the sdist, and try it
        run: |
          python -m pip install dist/*.tar.gz
          isofold eval "$EXPRESSION" examples/measurements.csv | grep -F "$ANSWER"
      - uses: actions/upload-artifact@v5
        with:
          name: sdist
          path: dist/*
          if-no-files-found: error

  draft:
    if: github.ref_type == 'tag'
    needs: [build, sdist]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v6
        with:
          path: dist
          merge-multiple: true
      - name: Draft the release
        working-directory: dist
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          files=(*)
          sha256sum -- "${files[@]}" >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes "${files[@]}" SHA256SUMS
