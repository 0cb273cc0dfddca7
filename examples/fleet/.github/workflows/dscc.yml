# Plans on pull requests and deploys on main. It holds no secret: Azure trusts GitHub's own token.
#
# Repository variables:
#   DSCC_URL, DSCC_SHA256       a release archive for x86_64 Linux, and its hash
#   AZURE_TENANT_ID, AZURE_SUBSCRIPTION_ID, STORAGE_ACCOUNT_ID
#   AZURE_PLAN_CLIENT_ID        an identity that only reads, federated with pull requests
#   AZURE_DEPLOY_CLIENT_ID      an identity that deploys, federated with the `production` environment
name: dscc

on:
  pull_request:
  push:
    branches: [main]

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

jobs:
  plan:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    permissions:
      contents: read
      id-token: write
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
        uses: github/codeql-action/upload-sarif@v3
        with:
          sarif_file: dscc.sarif
      - uses: azure/login@v2
        with:
          client-id: ${{ vars.AZURE_PLAN_CLIENT_ID }}
          tenant-id: ${{ vars.AZURE_TENANT_ID }}
          subscription-id: ${{ vars.AZURE_SUBSCRIPTION_ID }}
      - name: Plan
        run: |
          status=0
          dscc plan --param "subscription=$SUBSCRIPTION" --param "storage_account=$STORAGE_ACCOUNT" >plan.txt || status=$?
          cat plan.txt
          sed 's/^/    /' plan.txt >>"$GITHUB_STEP_SUMMARY"
          # 3 means that there are changes, which is what a pull request is for.
          [ "$status" -eq 3 ] || exit "$status"

  deploy:
    if: github.event_name == 'push'
    runs-on: ubuntu-latest
    environment: production
    concurrency: dscc-deploy
    permissions:
      contents: read
      id-token: write
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/install-dscc
      - uses: azure/login@v2
        with:
          client-id: ${{ vars.AZURE_DEPLOY_CLIENT_ID }}
          tenant-id: ${{ vars.AZURE_TENANT_ID }}
          subscription-id: ${{ vars.AZURE_SUBSCRIPTION_ID }}
      - name: Deploy
        run: dscc deploy --yes --param "subscription=$SUBSCRIPTION" --param "storage_account=$STORAGE_ACCOUNT"
