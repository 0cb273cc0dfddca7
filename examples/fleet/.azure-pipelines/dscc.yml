# Plans on pull requests. On main it plans, waits for the `production` environment's approvers, and carries out
# exactly that plan. It holds no secret: Azure trusts the token of Azure DevOps.
#
# Pipeline variables:
#   DSCC_URL, DSCC_SHA256       a release archive for x86_64 Linux, and its hash
#   AZURE_SUBSCRIPTION_ID, STORAGE_ACCOUNT_ID
# Service connections, with workload identity federation:
#   dscc-plan                   an identity that only reads
#   dscc-deploy                 an identity that deploys

trigger:
  # A plan that is made while an earlier run deploys would be out of date.
  batch: "true"
  branches:
    include: [main]

pool:
  vmImage: ubuntu-latest

stages:
  - stage: plan
    jobs:
      - job: plan
        steps:
          - checkout: self
          - template: install-dscc.yml
          # The task gives the job its service connection, and tells dscc the connection's ids.
          - task: AzureCLI@2
            name: plan
            displayName: Plan
            env:
              ARM_USE_OIDC: "true"
              SYSTEM_ACCESSTOKEN: $(System.AccessToken)
            inputs:
              azureSubscription: dscc-plan
              scriptType: bash
              scriptLocation: inlineScript
              inlineScript: |
                set -euo pipefail
                status=0
                dscc plan --out plan.json \
                  --param "subscription=$AZURE_SUBSCRIPTION_ID" --param "storage_account=$STORAGE_ACCOUNT_ID" \
                  >plan.txt || status=$?
                cat plan.txt
                sed 's/^/    /' plan.txt >"$AGENT_TEMPDIRECTORY/Plan.md"
                echo "##vso[task.uploadsummary]$AGENT_TEMPDIRECTORY/Plan.md"
                # 3 means that there are changes.
                [ "$status" -eq 3 ] || exit "$status"
                echo "##vso[task.setvariable variable=changes;isOutput=true]true"
          - publish: plan.json
            artifact: plan

  - stage: deploy
    dependsOn: plan
    condition: >-
      and(succeeded(), eq(variables['Build.SourceBranch'], 'refs/heads/main'),
      eq(dependencies.plan.outputs['plan.plan.changes'], 'true'))
    jobs:
      - deployment: deploy
        environment: production
        strategy:
          runOnce:
            deploy:
              steps:
                - checkout: self
                - template: install-dscc.yml
                - download: current
                  artifact: plan
                - task: AzureCLI@2
                  displayName: Deploy
                  env:
                    ARM_USE_OIDC: "true"
                    SYSTEM_ACCESSTOKEN: $(System.AccessToken)
                  inputs:
                    azureSubscription: dscc-deploy
                    scriptType: bash
                    scriptLocation: inlineScript
                    inlineScript: |
                      dscc deploy --plan "$PIPELINE_WORKSPACE/plan/plan.json" \
                        --param "subscription=$AZURE_SUBSCRIPTION_ID" --param "storage_account=$STORAGE_ACCOUNT_ID"
