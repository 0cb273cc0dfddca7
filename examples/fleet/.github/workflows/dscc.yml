# Plans on pull requests. On main it plans, waits for the `production` environment's reviewers, and carries out
# exactly that plan. It holds no secret: Azure trusts GitHub's own token.
#
# Repository variables:
#   DSCC_URL, DSCC_SHA256       a release archive for x86_64 Linux, and its hash
#   AZURE_TENANT_ID, AZURE_SUBSCRIPTION_ID, STORAGE_ACCOUNT_ID
#   AZURE_PLAN_CLIENT_ID        an identity that only reads, federated with pull requests and with main
#   AZURE_DEPLOY_CLIENT_ID      an identity that deploys, federated with the `production` environment
#   CODE_SCANNING               optional: `true` in a private repository that has code scanning
name: dscc

on:
  pull_request:
  push:
    branches: [main]

# A plan that is made while an earlier run deploys would be out of date.
concurrency: dscc-${{ github.ref }}

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  DSCC_URL: ${{ vars.DSCC_URL }}
  DSCC_SHA256: ${{ vars.DSCC_SHA256 }}
  SUBSCRIPTION: ${{ vars.AZURE_SUBSCRIPTION_ID }}
  STORAGE_ACCOUNT: ${{ vars.STORAGE_ACCOUNT_ID }}
  ARM_USE_OIDC: "true"
  ARM_TENANT_ID: ${{ vars.AZURE_TENANT_ID }}

jobs:
  # Only public repositories have code scanning for free. Elsewhere, `plan` prints the same findings in its log.
  scan:
    if: ${{ !github.event.repository.private || vars.CODE_SCANNING == 'true' }}
    runs-on: ubuntu-latest
    permissions:
      actions: read
      contents: read
      security-events: write
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/install-dscc
      - name: Check
        id: check
        run: >-
          dscc check --format sarif
          --param "subscription=$SUBSCRIPTION" --param "storage_account=$STORAGE_ACCOUNT" >dscc.sarif
      - name: Show the findings on the pull request
        if: ${{ !cancelled() && steps.check.outcome != 'skipped' }}
        uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: dscc.sarif

  plan:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      id-token: write
    outputs:
      changes: ${{ steps.plan.outputs.changes }}
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/install-dscc
      - name: Plan
        id: plan
        env:
          ARM_CLIENT_ID: ${{ vars.AZURE_PLAN_CLIENT_ID }}
        run: |
          status=0
          dscc plan --out plan.json \
            --param "subscription=$SUBSCRIPTION" --param "storage_account=$STORAGE_ACCOUNT" >plan.txt || status=$?
          cat plan.txt
          sed 's/^/    /' plan.txt >>"$GITHUB_STEP_SUMMARY"
          # 3 means that there are changes.
          [ "$status" -eq 3 ] || exit "$status"
          echo "changes=true" >>"$GITHUB_OUTPUT"
      - uses: actions/upload-artifact@v4
        with:
          name: plan
          path: plan.json

  deploy:
    needs: plan
    if: github.event_name == 'push' && needs.plan.outputs.changes == 'true'
    runs-on: ubuntu-latest
    environment: production
    permissions:
      contents: read
      id-token: write
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/install-dscc
      - uses: actions/download-artifact@v4
        with:
          name: plan
      - name: Deploy
        env:
          ARM_CLIENT_ID: ${{ vars.AZURE_DEPLOY_CLIENT_ID }}
        run: >-
          dscc deploy --plan plan.json
          --param "subscription=$SUBSCRIPTION" --param "storage_account=$STORAGE_ACCOUNT"
