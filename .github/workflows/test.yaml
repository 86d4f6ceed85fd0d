name: test

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  test:
    # Docker answers on this runner, so the servers come from testcontainers and the cluster is kind.
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
      - uses: actions/cache@v4
        with:
          path: .cache/tools
          key: tools-ubuntu-24.04-${{ hashFiles('hack/tools', 'hack/lib/kafka.pom.xml') }}
      # The sinks' tests drop packets in a network namespace, which Ubuntu lets no plain user set up.
      - run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: make test
