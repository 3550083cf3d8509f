- name: Install Tribunal
  id: install
  env:
    GH_TOKEN: ${{ github.token }}
  working-directory: ${{ runner.temp }}
  run: |
    mkdir bin
    echo "$PWD/bin" >> "$GITHUB_PATH"
    if [ -n "$TRIBUNAL_RELEASE" ]; then
      curl --fail --silent --show-error --location --retry 3 --output release.tar.gz "$TRIBUNAL_RELEASE"
      echo "$TRIBUNAL_CHECKSUM  release.tar.gz" | sha256sum --check
      tar --extract --file release.tar.gz --strip-components 1 --directory bin
    else
      # Any run can write to a cache, but only to its own artifacts. These runs use none of a pull request's files.
      trusted='.path == ".github/workflows/tribunal-report.yml" and (.event == "workflow_run" or .event == "issue_comment")'
      for run in $(gh api "repos/$GITHUB_REPOSITORY/actions/artifacts?name=$TRIBUNAL_BUILD" --jq '.artifacts[] | select(.expired | not) | .workflow_run.id'); do
        if [ "$(gh api "repos/$GITHUB_REPOSITORY/actions/runs/$run" --jq "$trusted")" = true ]; then
          gh run download "$run" --repo "$GITHUB_REPOSITORY" --name "$TRIBUNAL_BUILD" --dir bin
          chmod +x bin/tribunal
          break
        fi
      done
    fi
    if [ -x bin/tribunal ]; then echo found=true >> "$GITHUB_OUTPUT"; fi
