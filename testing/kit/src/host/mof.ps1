# Reads and rebinds a configuration document. PowerShell's own MOF parser needs a library that this build lacks.

$MofString = '"(?>[^"\\]+|\\.)*"'
$MofInstance = [regex] "(?i)instance\s+of\s+(?<class>\w+)(?:\s+as\s+(?<alias>\$\w+))?\s*\{(?>\s*(?<name>\w+)\s*=\s*(?<value>(?>$MofString|[^;`"]+)+);)*\s*\}\s*;"
$MofItem = [regex] "$MofString|[^\s,{}]+"

function ConvertFrom-MofItem([string] $Item, [hashtable] $Aliases) {
    if ($Item[0] -eq '"') { return [regex]::Unescape(($Item.Substring(1, $Item.Length - 2) -replace '(?<!\\)((?:\\\\)*)\\x', '$1\u')) }
    if ($Item[0] -eq '$') { return $Aliases[$Item] }
    if ($Item -eq 'null') { return $null }
    if ($Item -in 'true', 'false') { return $Item -eq 'true' }
    if ($Item.Contains('.')) { return [double] $Item }
    [decimal] $Item
}

# The instances that have a ResourceID. An embedded instance becomes a hashtable.
function Read-Mof([string] $Text) {
    $aliases = @{}
    foreach ($match in $MofInstance.Matches($Text)) {
        $properties = @{}
        $places = @{}
        $names = $match.Groups['name'].Captures
        for ($index = 0; $index -lt $names.Count; $index++) {
            $source = $match.Groups['value'].Captures[$index]
            $items = @(foreach ($item in $MofItem.Matches($source.Value)) { ConvertFrom-MofItem $item.Value $aliases })
            $properties[$names[$index].Value] = $source.Value[0] -eq '{' ? $items : $items[0]
            $places[$names[$index].Value] = @($source.Index, $source.Length)
        }
        $aliases[$match.Groups['alias'].Value] = $properties
        if ($properties.ContainsKey('ResourceID')) {
            @{ Class = $match.Groups['class'].Value; Properties = $properties; Places = $places }
        }
    }
}

# Overwrites one property, which exactly one instance must already set.
function Set-MofParameter([string] $Text, [string] $Target, [string] $Value) {
    $resourceId, $property = $Target -split ';'
    $found = @(Read-Mof $Text | Where-Object { $_.Properties.ResourceID -eq $resourceId })
    if ($found.Count -ne 1 -or $found[0].Properties[$property] -isnot [string]) { throw "nothing to bind at $Target" }
    $start, $length = $found[0].Places[$property]
    $escaped = $Value.Replace('\', '\\').Replace('"', '\"').Replace("`n", '\n').Replace("`r", '\r')
    $Text.Remove($start, $length).Insert($start, "`"$escaped`"")
}

# The document with every value as a string, and each list's items joined by spaces.
function ConvertTo-FlatMof([string] $Text) {
    $values = $MofInstance.Matches($Text).ForEach{ $_.Groups['value'].Captures }
    foreach ($value in $values | Sort-Object Index -Descending) {
        $items = foreach ($item in $MofItem.Matches($value.Value)) { $item.Value -replace '^"|"$' }
        $flat = "`"$($items -join ' ')`""
        $Text = $Text.Remove($value.Index, $value.Length).Insert($value.Index, $value.Value[0] -eq '{' ? "{$flat}" : $flat)
    }
    $Text
}
