# Prints the MOF schema that PowerShell's DSC support derives from a module's classes.
param([string] $Module)
$ErrorActionPreference = 'Stop'

$loaded = Import-Module $Module -PassThru
$schemas = foreach ($name in $loaded.ExportedDscResources) {
    $type = & $loaded { $args[0] -as [type] } $name
    [Microsoft.PowerShell.DesiredStateConfiguration.Internal.DscClassCache]::GenerateMofForType($type) -split '(?m)(?<=^\};)'
}
$schemas.Trim() | Select-Object -Unique
