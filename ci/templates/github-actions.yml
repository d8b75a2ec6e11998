# Copy this to .github/workflows/dlshake.yml and edit the two steps marked EDIT. Set the repository
# variable DLSHAKE_GIT_URL to where dlshake can be cloned from.
name: dlshake

on:
  pull_request:
  workflow_dispatch:
  schedule:
    - cron: "17 3 * * *"

permissions:
  contents: read

jobs:
  package:
    runs-on: ubuntu-24.04
    steps:
      - name: Build dlshake
        env:
          DLSHAKE_GIT_URL: ${{ vars.DLSHAKE_GIT_URL }}
        run: |
          git clone --depth 1 "$DLSHAKE_GIT_URL" dlshake
          dlshake/ci/setup build package
          cmake -S dlshake -B build -DDLSHAKE_TESTS=OFF
          cmake --build build --parallel "$(nproc)" --target package
      - uses: actions/upload-artifact@v4
        with:
          name: dlshake-package
          path: build/dlshake_*.deb

  shard:
    needs: package
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: dlshake-package
      - run: sudo apt-get update && sudo apt-get install --yes ./dlshake_*.deb
      - name: Build the program # EDIT
        run: make
      # Findings (1) and doubts (3) are for the merge job to judge.
      - name: Run one shard # EDIT: `run` and `test` are split in the same way
        env:
          SHARD: ${{ matrix.shard }}
          SHARDS: ${{ strategy.job-total }}
        run: |
          mkdir -p dlshake-results
          dlshake rate -n 10000 --shard "$SHARD/$SHARDS" --out "dlshake-results/out-$SHARD" \
            --json "dlshake-results/shard-$SHARD.json" -- ./host || [[ $? == [13] ]]
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: dlshake-shard-${{ matrix.shard }}
          path: dlshake-results
          overwrite: true

  merge:
    needs: shard
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    steps:
      # The HTML page quotes the sources.
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: dlshake-package
      - run: sudo apt-get update && sudo apt-get install --yes ./dlshake_*.deb
      - uses: actions/download-artifact@v4
        with:
          pattern: dlshake-shard-*
          merge-multiple: true
          path: dlshake-results
      - name: Merge the shards
        run: |
          out=dlshake-results/merged
          status=0
          dlshake report dlshake-results/shard-*.json --json "$out.json" --html "$out.html" \
            --sarif "$out.sarif" --markdown "$out.md" || status=$?
          cat "$out.md" >>"$GITHUB_STEP_SUMMARY"
          exit "$status"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: dlshake-report
          path: dlshake-results
          overwrite: true
