# Builds and tests on each system. A tag such as v0.2.0 also publishes the binaries.
name: build

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, name: linux-x86_64 }
          - { runner: windows-2025, name: windows-x86_64 }
          - { runner: macos-15, name: macos-arm64 }
    runs-on: ${{ matrix.runner }}
    # The Linux tests need Debian's own packages, and its older C library suits more owners.
    container: ${{ startsWith(matrix.name, 'linux') && 'rust:1.95-bookworm' || '' }}
    timeout-minutes: 120
    env:
      RUSTUP_TOOLCHAIN: "1.95.0"
      ARCHIVE: magpie-${{ matrix.name }}
    steps:
      - name: Keep line endings as they are committed
        run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Install Rust
        run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal -c clippy,rustfmt --no-self-update
      - uses: Swatinem/rust-cache@v2

      - name: Lint and test everything
        if: runner.os == 'Linux'
        run: scripts/test
      - name: Lint the build without the capture worker
        if: runner.os == 'Linux'
        run: cargo clippy --locked --no-default-features -- -D warnings
      - name: Lint, and run the tests that need no Linux programs
        if: runner.os != 'Linux'
        run: |
          cargo clippy --locked --all-targets -- -D warnings
          cargo test --locked

      - name: Build and pack
        run: |
          cargo build --profile dist --locked
          target/dist/magpie --version
          mkdir dist "$ARCHIVE"
          cp README.md LICENSE .env.example "$ARCHIVE"
          if [[ "$RUNNER_OS" == Windows ]]; then
            cp target/dist/magpie{,-capture}.exe "$ARCHIVE"
            7z a "dist/$ARCHIVE.zip" "$ARCHIVE"
          else
            cp target/dist/magpie{,-capture} "$ARCHIVE"
            tar czf "dist/$ARCHIVE.tar.gz" "$ARCHIVE"
          fi
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.name }}
          path: dist/
          if-no-files-found: error

  checks:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: docker://rhysd/actionlint:1.7.7
      - uses: EmbarkStudios/cargo-deny-action@v2

  release:
    if: github.ref_type == 'tag'
    needs: [build, checks]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    env:
      GH_TOKEN: ${{ github.token }}
      GH_REPO: ${{ github.repository }}
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - name: Publish
        run: |
          sha256sum magpie-* >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes magpie-* SHA256SUMS
