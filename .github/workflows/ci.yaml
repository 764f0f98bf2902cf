name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    # The real kubelet, TimescaleDB and the browser need root on Debian; the kubelet needs cgroups and mounts too.
    container:
      image: golang:1.26-trixie
      options: --privileged --cgroupns=host --volume /var/tmp
    steps:
      - uses: actions/checkout@v5
      - uses: mamba-org/setup-micromamba@v2
      - run: git config --global --add safe.directory '*'
      - run: bash .ci/run
        env:
          # A hosted runner has no captured scrapes. On one that has, set this repository variable to their folder.
          TARE_TEST_SCRAPES: ${{ vars.TARE_TEST_SCRAPES || 'none' }}

  dist:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - run: make dist
      - uses: actions/upload-artifact@v4
        with:
          name: dist
          path: dist/
