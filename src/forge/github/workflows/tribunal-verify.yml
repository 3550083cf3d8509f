# Runs a pull request's code, so it has no secrets and a token that can only read.
# What it uploads is untrusted, and counts only if the pull request has not edited this file.
#
# For a label or a review it runs nothing. It only ends, and that starts tribunal-report.yml.
name: Tribunal verify
run-name: >-
  ${{ github.event.action == 'labeled' && format('Tribunal label {0} {1}', github.event.pull_request.number, github.event.label.name)
  || format('Tribunal verify {0}', github.event.pull_request.number || inputs.pull) }}

on:
  pull_request:
    types: [opened, synchronize, reopened, edited, labeled]
  pull_request_review:
    types: [submitted, dismissed]
  workflow_dispatch:
    inputs:
      pull:
        description: A pull request's number. Leave it empty to sweep the whole backlog.
        required: false
      request:
        description: Set by the console, to verify one finding.
        required: false

permissions: {}

defaults:
  run:
    shell: bash

# A push cancels the run for the commit before it. Nothing else is cancelled.
concurrency:
  group: tribunal-verify-${{ contains(fromJSON('["opened", "synchronize", "reopened"]'), github.event.action) && github.event.pull_request.number || github.run_id }}
  cancel-in-progress: true

env:
  TRIBUNAL_RELEASE: RELEASE_URL
  TRIBUNAL_CHECKSUM: RELEASE_CHECKSUM
  # With no release, tribunal-report.yml builds Tribunal once, and keeps it as an artifact of this name.
  TRIBUNAL_BUILD: tribunal-build-OWN_VERSION

jobs:
  relay:
    if: startsWith(github.event.label.name, 'tribunal-') || contains(github.event.review.body, 'tribunal:decided')
    runs-on: ubuntu-24.04
    steps:
      - run: echo "tribunal-report.yml acts on this, if it comes from someone with write access."

  plan:
    # Of all edits, only a change of base calls for a new run.
    if: >-
      github.event_name != 'pull_request_review' && github.event.action != 'labeled' &&
      (github.event.action != 'edited' || github.event.changes.base)
    runs-on: ubuntu-24.04
    permissions:
      pull-requests: read
    outputs:
      pulls: ${{ steps.list.outputs.pulls }}
    steps:
      - id: list
        env:
          GH_TOKEN: ${{ github.token }}
          PULL: ${{ github.event.pull_request.number || inputs.pull }}
        run: |
          if [ -n "$PULL" ]; then
            pulls=$(jq -cn --arg pull "$PULL" '[$pull | tonumber]')
          else
            # A matrix holds at most 256 jobs.
            pulls=$(gh pr list --repo "$GITHUB_REPOSITORY" --limit 256 --json number --jq 'map(.number) | tojson')
          fi
          echo "pulls=$pulls" >> "$GITHUB_OUTPUT"

  verify:
    needs: plan
    if: needs.plan.outputs.pulls != '[]'
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions:
      actions: read
      checks: read
      contents: read
      issues: read
      pull-requests: read
      security-events: read
      statuses: read
    strategy:
      fail-fast: false
      max-parallel: 8
      matrix:
        pull: ${{ fromJSON(needs.plan.outputs.pulls) }}
    steps:
      - uses: actions/checkout@v5
        with:
          ref: ${{ github.event.repository.default_branch }}
          fetch-depth: 0
          persist-credentials: false
      - INSTALL_STEP
      - name: Install bubblewrap, in which tests can start local servers
        run: |
          sudo apt-get update -qq
          sudo apt-get install -y -qq bubblewrap
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      # Tribunal installs the project's dependencies. Add here only a system package that the tests need.
      - name: Verify
        # Before Tribunal's first build, tribunal-report.yml builds it and starts this workflow again.
        if: steps.install.outputs.found
        env:
          GH_TOKEN: ${{ github.token }}
          PULL: ${{ matrix.pull }}
          TRIBUNAL_REQUEST: ${{ inputs.request }}
        # The gate is the `tribunal` status, which maintainers can override. This job fails only if it has no result.
        run: tribunal ci run "$GITHUB_REPOSITORY#$PULL" --fetch --output "$RUNNER_TEMP/result.json" || test -f "$RUNNER_TEMP/result.json"
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() && steps.install.outputs.found }}
        with:
          name: tribunal-${{ matrix.pull }}
          path: ${{ runner.temp }}/result.json
          retention-days: 7
