name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  # GitHub's runners have cgroup v2, so the tests that run pods are skipped here.
  without-pods:
    runs-on: ubuntu-latest
    container: debian:12
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: CI='' .ci/run

  # Set the repository variable POD_RUNNER to the label of a runner with Debian 12, root and cgroup v1.
  # A pull request would run a stranger's code there as root, so it does not get this job.
  everything:
    if: vars.POD_RUNNER != '' && github.event_name != 'pull_request'
    runs-on: ${{ vars.POD_RUNNER }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: .ci/run
