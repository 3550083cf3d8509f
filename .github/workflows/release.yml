name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        include:
          - { runner: ubuntu-22.04, target: x86_64-linux }
          - { runner: ubuntu-22.04-arm, target: aarch64-linux }
          - { runner: macos-15, target: aarch64-macos }
    runs-on: ${{ matrix.runner }}
    env:
      NAME: tribunal-${{ matrix.target }}
    steps:
      - uses: actions/checkout@v5
      - run: rustup update stable && cargo build --profile dist --locked
      - name: Pack it with its manual page and completions
        run: |
          mkdir "$NAME"
          cp target/dist/tribunal LICENSE README.md "$NAME"
          "$NAME/tribunal" man > "$NAME/tribunal.1"
          for shell in bash zsh fish; do "$NAME/tribunal" completions "$shell" > "$NAME/tribunal.$shell"; done
          tar czf "$NAME.tar.gz" "$NAME"
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ env.NAME }}
          path: ${{ env.NAME }}.tar.gz

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          merge-multiple: true
      - env:
          GH_TOKEN: ${{ github.token }}
        run: |
          sha256sum ./*.tar.gz > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --generate-notes ./*.tar.gz SHA256SUMS
