# Parses each text of bodies.json and runs none. Prints the marker and a JSON list of the first error in each.
param([string] $Marker)

$ErrorActionPreference = 'Stop'
# An older parser would refuse what the agent's accepts.
if ($PSVersionTable.PSVersion.Major -lt 7) { exit 1 }

# These depend on what is installed, and the machines may have what this host lacks.
$notSyntax = 'TypeNotFound|ModuleNotFound|ModuleParse|ModuleDuringParse|LoadingAssembly|LoadAssembly'
$bodies = [Text.Json.JsonDocument]::Parse([IO.File]::ReadAllText("$PSScriptRoot/bodies.json")).RootElement
$found = [Collections.Generic.List[object]]::new()
for ($body = 0; $body -lt $bodies.GetArrayLength(); $body++) {
    $text = $bodies[$body].GetString()
    # To parse a DSC `configuration`, PowerShell would load the modules that it names.
    if ($text -match '\bconfiguration\s+[^\s{]+\s*\{') { continue }
    $errors = $null
    $null = [Management.Automation.Language.Parser]::ParseInput($text, [ref] $null, [ref] $errors)
    $first = $errors | Where-Object ErrorId -NotMatch $notSyntax | Select-Object -First 1
    if ($first) { $found.Add(@{ body = $body; offset = $first.Extent.StartOffset; message = $first.Message }) }
}
[Console]::Out.WriteLine($Marker + "`t" + (ConvertTo-Json -InputObject $found -Compress -EscapeHandling EscapeNonAscii))
