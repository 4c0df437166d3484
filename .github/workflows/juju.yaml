# This workflow has not been run. It has only been checked with actionlint.
name: Real Juju

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  lxd:
    runs-on: ubuntu-24.04
    timeout-minutes: 180
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1  # v7.0.1
        with:
          persist-credentials: false

      - name: Set up LXD, Juju and charmcraft
        run: |
          sudo apt-get update
          sudo apt-get install --yes bind9-dnsutils make python3-venv
          sudo snap install --classic concierge
          sudo concierge prepare --preset machine --juju-channel 3.6/stable

      - name: Pack and test
        run: tools/test-juju -v
