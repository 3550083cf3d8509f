# Runs a pull request's code, so it has no secrets and a token that can only read.
# What it uploads is untrusted, and tribunal-report.yml treats it so.
name: Tribunal verify
run-name: Tribunal verify ${{ github.event.pull_request.number || inputs.pull }}

on:
  pull_request:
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

jobs:
  plan:
    # A maintainer's review can drop or confirm a finding, and the comment and the status then have to follow.
    if: >-
      github.event_name != 'pull_request_review' ||
      (contains(github.event.review.body, 'tribunal:decided') &&
      contains(fromJSON('["OWNER", "MEMBER", "COLLABORATOR"]'), github.event.review.author_association))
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
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.repository.default_branch }}
          fetch-depth: 0
          persist-credentials: false
      - name: Install Tribunal
        env:
          SOURCE: ${{ vars.TRIBUNAL_SOURCE }}
        run: cargo install --locked --git "${SOURCE:?set the variable TRIBUNAL_SOURCE to the git URL of Tribunal}" tribunal
      - name: Install bubblewrap, in which tests can start local servers
        run: |
          sudo apt-get update -qq
          sudo apt-get install -y -qq bubblewrap
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      # Install any toolchain or system package that the tests need here. This is the default branch's code.
      - name: Verify
        env:
          GH_TOKEN: ${{ github.token }}
          PULL: ${{ matrix.pull }}
          TRIBUNAL_REQUEST: ${{ inputs.request }}
        # The gate is the `tribunal` status, which maintainers can override. This job fails only if it has no result.
        run: tribunal ci run "$GITHUB_REPOSITORY#$PULL" --output "$RUNNER_TEMP/result.json" || test -f "$RUNNER_TEMP/result.json"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: tribunal-${{ matrix.pull }}
          path: ${{ runner.temp }}/result.json
          retention-days: 7
