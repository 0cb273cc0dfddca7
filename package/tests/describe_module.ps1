# Prints each DSC property of a class-based module as .NET sees it, with its type spelled as dscc would.
param([string] $Manifest)
$ErrorActionPreference = 'Stop'

function Get-Attribute($Property, [type] $Type) { $Property.GetCustomAttributes($Type, $true) | Select-Object -First 1 }

function Get-DscMember([type] $Type) { $Type.GetProperties() | Where-Object { Get-Attribute $_ ([Management.Automation.DscPropertyAttribute]) } }

function Format-Type([type] $Type, $Property) {
    $Type = [Nullable]::GetUnderlyingType($Type) ?? $Type
    if ($Type.IsArray) { return "list<$(Format-Type $Type.GetElementType() $Property)>" }
    $allowed = (Get-Attribute $Property ([ValidateSet])).ValidValues ?? ($Type.IsEnum ? $Type.GetFields('Public, Static').Name : $null)
    if ($allowed) { return ($Type.IsPrimitive ? $allowed : $allowed.ForEach{ "`"$_`"" }) -join ' | ' }
    $range = Get-Attribute $Property ([ValidateRange])
    if ($range) { return "int($($range.MinRange)..$($range.MaxRange))" }
    switch ($Type) {
        ([string]) { return 'string' }
        ([datetime]) { return 'string' }
        ([bool]) { return 'bool' }
        ([double]) { return 'float' }
        ([long]) { return 'int' }
        ([uint64]) { return 'int(0..) | string' }
        ([hashtable]) { return 'map<string>' }
    }
    if ($Type.IsPrimitive) { return "int($($Type::MinValue)..$($Type::MaxValue))" }
    $fields = foreach ($field in Get-DscMember $Type | Sort-Object Name) {
        $dsc = Get-Attribute $field ([Management.Automation.DscPropertyAttribute])
        $shown = Format-Type $field.PropertyType $field
        "$($field.Name): " + ($dsc.Key -or $dsc.Mandatory ? $shown : $shown -match '^".* \| ' ? "($shown)?" : "${shown}?")
    }
    "{ $($fields -join ', ') }"
}

$declared = Test-ModuleManifest $Manifest
"version $($declared.Version)"
$module = Import-Module $Manifest -PassThru
foreach ($name in $declared.ExportedDscResources) {
    $type = @($module) + $module.NestedModules | ForEach-Object { & $_ { $args[0] -as [type] } $name } | Where-Object { $_ } | Select-Object -First 1
    foreach ($property in Get-DscMember $type) {
        $dsc = Get-Attribute $property ([Management.Automation.DscPropertyAttribute])
        $access = $dsc.Key ? 'key' : $dsc.Mandatory ? 'required' : 'write'
        $shown = $dsc.NotConfigurable ? 'read' : $property.PropertyType -eq [pscredential] ? 'credential' : "$access $(Format-Type $property.PropertyType $property)"
        "$name.$($property.Name) $shown"
    }
}
