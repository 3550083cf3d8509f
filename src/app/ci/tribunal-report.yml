# Holds the model's key and posts, so it runs none of a pull request's code. It always runs as it is on the default
# branch, for pull requests from forks too.
name: Tribunal report

on:
  workflow_run:
    workflows: [Tribunal verify]
    types: [completed]
  issue_comment:
    types: [created]
  pull_request_target:
    types: [labeled]

permissions: {}

jobs:
  plan:
    if: github.event_name == 'workflow_run'
    runs-on: ubuntu-24.04
    permissions:
      actions: read
    outputs:
      pulls: ${{ steps.list.outputs.pulls }}
    steps:
      - id: list
        env:
          GH_TOKEN: ${{ github.token }}
          RUN: ${{ github.event.workflow_run.id }}
        run: |
          pulls=$(gh api --paginate "repos/$GITHUB_REPOSITORY/actions/runs/$RUN/artifacts" --jq '.artifacts[].name' |
            sed -nE 's/^tribunal-([0-9]{1,9})$/\1/p' | jq -cs .)
          echo "pulls=$pulls" >> "$GITHUB_OUTPUT"

  report:
    needs: plan
    if: needs.plan.outputs.pulls != '[]'
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      actions: read
      checks: read
      contents: read
      pull-requests: write
      statuses: write
    strategy:
      fail-fast: false
      max-parallel: 4
      matrix:
        pull: ${{ fromJSON(needs.plan.outputs.pulls) }}
    concurrency: tribunal-${{ matrix.pull }}
    steps:
      - name: Install Tribunal
        env:
          SOURCE: ${{ vars.TRIBUNAL_SOURCE }}
        run: cargo install --locked --git "${SOURCE:?set the variable TRIBUNAL_SOURCE to the git URL of Tribunal}" tribunal
      - uses: actions/download-artifact@v4
        with:
          name: tribunal-${{ matrix.pull }}
          path: ${{ runner.temp }}/untrusted
          run-id: ${{ github.event.workflow_run.id }}
          github-token: ${{ github.token }}
      - name: Review, without running anything
        env:
          GH_TOKEN: ${{ github.token }}
          PULL: ${{ matrix.pull }}
          TRIBUNAL_MODEL: ${{ vars.TRIBUNAL_MODEL }}
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
          GEMINI_API_KEY: ${{ secrets.GEMINI_API_KEY }}
        # A failed gate is published like any other result.
        run: tribunal ci run "$GITHUB_REPOSITORY#$PULL" --verified "$RUNNER_TEMP/untrusted/result.json" --output result.json || test -f result.json
      - name: Publish
        env:
          GH_TOKEN: ${{ github.token }}
        run: tribunal ci report result.json

  command:
    if: >-
      (github.event.issue.pull_request && startsWith(github.event.comment.body, '/tribunal ')) ||
      startsWith(github.event.label.name, 'tribunal-')
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    permissions:
      actions: write
      pull-requests: write
      statuses: write
    concurrency: tribunal-${{ github.event.issue.number || github.event.pull_request.number }}
    steps:
      - name: Install Tribunal
        env:
          SOURCE: ${{ vars.TRIBUNAL_SOURCE }}
        run: cargo install --locked --git "${SOURCE:?set the variable TRIBUNAL_SOURCE to the git URL of Tribunal}" tribunal
      - env:
          GH_TOKEN: ${{ github.token }}
        run: tribunal ci command
