# Stand-ins for the Windows commands that the example's bodies call. Each keeps its state in files of $env:STAND_INS.
[Diagnostics.CodeAnalysis.SuppressMessageAttribute('PSAvoidOverwritingBuiltInCmdlets', '')]
[Diagnostics.CodeAnalysis.SuppressMessageAttribute('PSUseShouldProcessForStateChangingFunctions', '')]
param()

function Get-Place([string] $Name) { [IO.Path]::Combine($env:STAND_INS, ($Name -replace '\W', '_')) }
function Read-State([string] $Name, $Default) {
    if ([IO.File]::Exists((Get-Place $Name))) { [IO.File]::ReadAllText((Get-Place $Name)) } else { $Default }
}
function Write-State([string] $Name, [string] $Text) { [IO.File]::WriteAllText((Get-Place $Name), $Text) }

function Test-Path($LiteralPath) { $null -ne (Read-State $LiteralPath) }
function New-Item($Path) { Write-State $Path '{}' }
function Set-ItemProperty($LiteralPath, $Name, $Type, $Value) {
    $values = Read-State $LiteralPath | ConvertFrom-Json -AsHashtable
    $values[$Name] = $Type, $Value
    Write-State $LiteralPath (ConvertTo-Json $values)
}
function Get-Item($LiteralPath) {
    if (-not (Test-Path $LiteralPath)) { return }
    [pscustomobject] @{ Values = Read-State $LiteralPath | ConvertFrom-Json -AsHashtable } |
        Add-Member -PassThru -MemberType ScriptMethod -Name GetValueKind -Value { $this.Values[$args[0]][0] } |
        Add-Member -PassThru -MemberType ScriptMethod -Name GetValue -Value {
            $kind, $value = $this.Values[$args[0]]
            if ($kind -eq 'DWord') { [int] $value } else { $value }
        }
}

function Get-Service($Name) { @{ Status = Read-State "$Name status" 'Running'; StartType = Read-State "$Name start" 'Manual' } }
function Set-Service($Name, $StartupType) { Write-State "$Name start" $StartupType }
function Start-Service($Name) { Write-State "$Name status" 'Running' }
function Stop-Service($Name) { Write-State "$Name status" 'Stopped' }

function auditpol {
    $global:LASTEXITCODE = 0
    $target = $args[1].Split(':', 2)[1]
    if ($args[0] -eq '/set') {
        Write-State $target ([int] ($args[2] -eq '/success:enable') + 2 * [int] ($args[3] -eq '/failure:enable'))
        return
    }
    $guids = '15', '2F', '35', '3F' | ForEach-Object { "{0CCE92$_-69AE-11D9-BED3-505054503030}" }
    Set-Content -LiteralPath $target ($guids | ForEach-Object { "PC,System,Name,$_,Text,,$(Read-State $_ 1)" })
}
