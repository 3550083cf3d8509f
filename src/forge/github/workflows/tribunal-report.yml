# Holds the model's key and posts, so it runs none of a pull request's code. It runs as it is on the default branch,
# for pull requests from forks too.
name: Tribunal report

on:
  workflow_run:
    workflows: [Tribunal verify]
    types: [completed]
  issue_comment:
    types: [created]
  merge_group:
  # A run that a workflow starts sends no event when it ends. This workflow then starts itself, to wait for that run.
  workflow_dispatch:
    inputs:
      pull:
        description: The pull request whose newest manual run of Tribunal verify is to be reported.
        required: true

permissions: {}

defaults:
  run:
    shell: bash

env:
  TRIBUNAL_RELEASE: RELEASE_URL
  TRIBUNAL_CHECKSUM: RELEASE_CHECKSUM
  # With no release, tribunal-report.yml builds Tribunal once, and keeps it as an artifact of this name.
  TRIBUNAL_BUILD: tribunal-build-OWN_VERSION

jobs:
  plan:
    if: >-
      github.event_name == 'workflow_dispatch' ||
      contains(fromJSON('["success", "failure"]'), github.event.workflow_run.conclusion) ||
      (github.event.issue.pull_request && startsWith(github.event.comment.body, '/tribunal '))
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    permissions:
      actions: read
      pull-requests: read
    outputs:
      task: ${{ steps.plan.outputs.task }}
      pulls: ${{ steps.plan.outputs.pulls }}
      run: ${{ steps.plan.outputs.run }}
    steps:
      - id: plan
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
          RUN: ${{ github.event.workflow_run.id }}
          RUN_EVENT: ${{ github.event.workflow_run.event }}
          RUN_TITLE: ${{ github.event.workflow_run.display_title }}
          RUN_BRANCH: ${{ github.event.workflow_run.head_repository.owner.login }}:${{ github.event.workflow_run.head_branch }}
          DEFAULT_BRANCH: ${{ github.event.repository.default_branch }}
          COMMENTER: ${{ github.event.comment.user.login }}
          PULL: ${{ github.event.issue.number || inputs.pull }}
        run: |
          task=report
          if [ "$GITHUB_EVENT_NAME" = issue_comment ]; then
            # A stranger's comment ends here, before anything is installed.
            permission=$(gh api "repos/$GH_REPO/collaborators/$COMMENTER/permission" --jq .permission)
            [[ $permission == admin || $permission == write ]] || exit 0
            task='command'
            pulls="[$PULL]"
          elif [ "$GITHUB_EVENT_NAME" = workflow_dispatch ]; then
            sleep 20
            RUN=$(gh run list --workflow tribunal-verify.yml --event workflow_dispatch --branch "$DEFAULT_BRANCH" \
              --json databaseId,displayTitle --jq 'map(select(.displayTitle == "Tribunal verify " + env.PULL))[0].databaseId')
            gh run watch --interval 30 "$RUN" > /dev/null
            pulls=$(jq -cn '[env.PULL | tonumber]')
          elif [ "$RUN_EVENT" = workflow_dispatch ]; then
            pulls=$(gh api --paginate "repos/$GH_REPO/actions/runs/$RUN/artifacts" --jq '.artifacts[].name' |
              sed -nE 's/^tribunal-([0-9]{1,9})$/\1/p' | jq -cs .)
            if [ "$pulls" = '[]' ]; then
              echo "::warning::Tribunal was not built yet, so nothing was verified. Start Tribunal verify again."
              echo task=build >> "$GITHUB_OUTPUT"
            fi
          elif [ "$RUN_EVENT" = pull_request_review ]; then
            # This only publishes again what is known, so the run's own word is enough.
            task=review
            pulls=$(jq -cn '[env.RUN_TITLE | ltrimstr("Tribunal verify ") | tonumber]')
          else
            # The pull request comes from GitHub, and not from anything that its own run wrote.
            pulls=$(gh api --method GET "repos/$GH_REPO/pulls" --raw-field head="$RUN_BRANCH" --jq 'map(.number) | tojson')
            if [[ $RUN_TITLE == "Tribunal label "* ]]; then task='command'; fi
          fi
          if [ "$pulls" != '[]' ]; then printf 'task=%s\npulls=%s\nrun=%s\n' "$task" "$pulls" "$RUN" >> "$GITHUB_OUTPUT"; fi

  build:
    needs: plan
    if: needs.plan.outputs.task
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      actions: read
    steps:
      - INSTALL_STEP
      - name: Build Tribunal
        if: ${{ !steps.install.outputs.found }}
        env:
          SOURCE: SOURCE_URL
          RUSTUP_TOOLCHAIN: 'RUST_VERSION'
        working-directory: ${{ runner.temp }}
        run: |
          : "${SOURCE:?set the variable TRIBUNAL_SOURCE to the git URL of Tribunal}"
          rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
          tag=()
          if git ls-remote --exit-code "$SOURCE" refs/tags/vOWN_VERSION; then tag=(--tag vOWN_VERSION); fi
          cargo install --locked --root . --git "$SOURCE" "${tag[@]}" tribunal
      - uses: actions/upload-artifact@v7
        if: ${{ !steps.install.outputs.found }}
        with:
          name: ${{ env.TRIBUNAL_BUILD }}
          path: ${{ runner.temp }}/bin/tribunal

  report:
    needs: [plan, build]
    if: needs.plan.outputs.task == 'report'
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      actions: write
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
    concurrency: tribunal-report-${{ matrix.pull }}
    env:
      GH_TOKEN: ${{ github.token }}
      GH_REPO: ${{ github.repository }}
      PULL: ${{ matrix.pull }}
    steps:
      - INSTALL_STEP
      - uses: actions/download-artifact@v8
        id: download
        continue-on-error: true
        with:
          name: tribunal-${{ matrix.pull }}
          path: ${{ runner.temp }}/untrusted
          run-id: ${{ needs.plan.outputs.run }}
          github-token: ${{ github.token }}
      - name: With no result, verify once more from the default branch
        if: steps.download.outcome != 'success'
        run: |
          test "$GITHUB_EVENT_NAME" = workflow_run
          gh workflow run tribunal-verify.yml --raw-field pull="$PULL"
          gh workflow run tribunal-report.yml --raw-field pull="$PULL"
      - name: Review, without running anything
        if: steps.download.outcome == 'success'
        env:
          TRIBUNAL_MODEL: ${{ vars.TRIBUNAL_MODEL }}
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
          GEMINI_API_KEY: ${{ secrets.GEMINI_API_KEY }}
        # A failed gate is published like any other result.
        run: tribunal ci run "$GITHUB_REPOSITORY#$PULL" --verified "$RUNNER_TEMP/untrusted/result.json" --output result.json || test -f result.json
      - name: Publish
        if: steps.download.outcome == 'success'
        run: |
          tribunal ci report result.json --format json | tee outcome.json
          if jq --exit-status .rerun outcome.json; then gh workflow run tribunal-report.yml --raw-field pull="$PULL"; fi

  # It has no concurrency group, since a group keeps only one waiting job, and would cancel a maintainer's command.
  command:
    needs: [plan, build]
    if: needs.plan.outputs.task == 'command' || needs.plan.outputs.task == 'review'
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    permissions:
      actions: write
      contents: read
      pull-requests: write
      statuses: write
    env:
      GH_TOKEN: ${{ github.token }}
      GH_REPO: ${{ github.repository }}
      PULL: ${{ fromJSON(needs.plan.outputs.pulls)[0] }}
    steps:
      - INSTALL_STEP
      - name: Follow a maintainer's review
        if: needs.plan.outputs.task == 'review'
        run: tribunal ci report --again "$GITHUB_REPOSITORY#$PULL"
      - name: Act on a comment or a label
        if: needs.plan.outputs.task == 'command'
        run: |
          said=$(tribunal ci command)
          echo "$said"
          if [[ $said == "Recorded rerun "* ]]; then gh workflow run tribunal-report.yml --raw-field pull="$PULL"; fi

  # A merge queue waits for each required status on a commit of its own.
  merge-queue:
    if: github.event_name == 'merge_group'
    runs-on: ubuntu-24.04
    permissions:
      pull-requests: read
      statuses: write
    steps:
      - name: Repeat the pull request's status
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
          QUEUE_REF: ${{ github.event.merge_group.head_ref }}
          QUEUE_COMMIT: ${{ github.event.merge_group.head_sha }}
        run: |
          [[ $QUEUE_REF =~ /pr-([0-9]+)-[0-9a-f]+$ ]]
          pull=${BASH_REMATCH[1]}
          head=$(gh api "repos/$GH_REPO/pulls/$pull" --jq .head.sha)
          said=$(gh api --paginate "repos/$GH_REPO/commits/$head/status" --jq '.statuses[] | select(.context == "tribunal") | .state')
          state=failure
          if [ "$said" = success ]; then state=success; fi
          gh api "repos/$GH_REPO/statuses/$QUEUE_COMMIT" --raw-field context=tribunal --raw-field state="$state" \
            --raw-field description="The status of pull request $pull. This merge was not verified again."
