# Written by `aim postmaster workflow`. Runs the postmaster, so that this hub needs no server.
name: Postmaster

on:
  push:
    branches: [__BRANCH__]
    paths: ["inbox/**", "chalkboard.yaml", "postmaster.yaml"]
  issue_comment:
    types: [created]
  issues:
    types: [closed]
  schedule:
    - cron: "17 */__HOURS__ * * *" # for what no push announces: overdue urgent mail, retries, dead leases
  workflow_dispatch:

permissions:
  contents: write
  issues: write

# One run at a time and at most one waiting, so a burst of pushes shares runs.
concurrency:
  group: postmaster
  cancel-in-progress: false

jobs:
  sweep:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - name: Install Chalkboard
        env:
          SOURCE: __SOURCE__
        run: pipx install "${SOURCE:?Set the repository variable CHALKBOARD_SOURCE to a Git URL that pip can install}"
      - name: Restore the mirror and index
        uses: actions/cache/restore@v5
        with:
          path: ${{ runner.temp }}/chalkboard
          key: postmaster-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: postmaster-
      - name: Sweep
        env:
          AIM_HUB: ${{ github.server_url }}/${{ github.repository }}.git
          AIM_STATE_DIR: ${{ runner.temp }}/chalkboard
          # Pushes made with the run's own token start no further runs.
          HUB_TOKEN: ${{ github.token }}
          # The secret is needed only when bridge.repository names another repository.
          GITHUB_TOKEN: ${{ secrets.POSTMASTER_TOKEN || github.token }}
          # Optional: an approved private key, so that the postmaster's mail is verified.
          POSTMASTER_KEY: ${{ secrets.POSTMASTER_KEY }}
        run: |
          if [ -n "$POSTMASTER_KEY" ]; then
            export AIM_KEY_FILE="$RUNNER_TEMP/postmaster-key"
            (umask 077 && printenv POSTMASTER_KEY > "$AIM_KEY_FILE")
          fi
          # shellcheck disable=SC2016
          git config --global "credential.$AIM_HUB.helper" '!f() { echo username=x-access-token; echo "password=$HUB_TOKEN"; }; f'
          aim-chalkboard postmaster sweep
      # Also after a failure: a throttled sweep has noted how long to pause, and may have mail queued.
      - name: Save the mirror and index
        if: always()
        uses: actions/cache/save@v5
        with:
          path: ${{ runner.temp }}/chalkboard
          key: postmaster-${{ github.run_id }}-${{ github.run_attempt }}
