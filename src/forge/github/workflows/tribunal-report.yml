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
    needs: command
    if: ${{ !cancelled() && (github.event_name == 'workflow_run' || needs.command.outputs.rerun) }}
    runs-on: ubuntu-24.04
    permissions:
      actions: read
    outputs:
      pulls: ${{ steps.list.outputs.pulls }}
      run: ${{ steps.list.outputs.run }}
    steps:
      - id: list
        env:
          GH_TOKEN: ${{ github.token }}
          RUN: ${{ github.event.workflow_run.id }}
          TITLE: Tribunal verify ${{ github.event.issue.number || github.event.pull_request.number }}
        run: |
          if [ -z "$RUN" ]; then
            # A run that a workflow's own token started sends no event when it ends, so it is waited for here.
            sleep 20
            RUN=$(gh run list --repo "$GITHUB_REPOSITORY" --workflow tribunal-verify.yml --event workflow_dispatch \
              --json databaseId,displayTitle --jq 'map(select(.displayTitle == env.TITLE))[0].databaseId')
            gh run watch --repo "$GITHUB_REPOSITORY" --interval 30 "$RUN" > /dev/null
          fi
          pulls=$(gh api --paginate "repos/$GITHUB_REPOSITORY/actions/runs/$RUN/artifacts" --jq '.artifacts[].name' |
            sed -nE 's/^tribunal-([0-9]{1,9})$/\1/p' | jq -cs .)
          printf 'pulls=%s\nrun=%s\n' "$pulls" "$RUN" >> "$GITHUB_OUTPUT"

  report:
    needs: plan
    if: ${{ !cancelled() && needs.plan.result == 'success' && needs.plan.outputs.pulls != '[]' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      actions: read
      checks: read
      contents: read
      issues: read
      pull-requests: write
      security-events: read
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
          run-id: ${{ needs.plan.outputs.run }}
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
    outputs:
      rerun: ${{ steps.obey.outputs.rerun }}
    concurrency: tribunal-${{ github.event.issue.number || github.event.pull_request.number }}
    steps:
      - name: Install Tribunal
        env:
          SOURCE: ${{ vars.TRIBUNAL_SOURCE }}
        run: cargo install --locked --git "${SOURCE:?set the variable TRIBUNAL_SOURCE to the git URL of Tribunal}" tribunal
      - id: obey
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          said=$(tribunal ci command)
          echo "$said"
          if [[ $said == "Recorded rerun "* ]]; then echo rerun=true >> "$GITHUB_OUTPUT"; fi
