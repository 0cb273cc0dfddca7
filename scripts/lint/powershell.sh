# shellcheck shell=bash
git ls-files -z '*.ps1' '*.psm1' '*.psd1' |
  POWERSHELL_TELEMETRY_OPTOUT=1 POWERSHELL_UPDATECHECK=Off \
    xargs -0 pwsh -NoProfile -NonInteractive -File scripts/lint/powershell.ps1
