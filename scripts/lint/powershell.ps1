# Checks the files given with PowerShell's own parser, which also applies DSC's rules for classes, and looks
# for three common mistakes. PSScriptAnalyzer is not used because only the PowerShell Gallery has it.
using namespace System.Management.Automation.Language

$aliases = (Get-Alias).Name
$rules = [ordered] @{
    'use the full name of the command' = { $args[0] -is [CommandAst] -and $args[0].GetCommandName() -in $aliases }
    'put $null on the left, or an array is filtered instead' = {
        $args[0] -is [BinaryExpressionAst] -and $args[0].Operator -in 'Ieq', 'Ine' -and "$($args[0].Right)" -eq '$null'
    }
    'do not swallow an error' = { $args[0] -is [CatchClauseAst] -and -not $args[0].Body.Statements }
}
$problems = foreach ($path in $args) {
    $errors = $null
    $tree = [Parser]::ParseFile((Resolve-Path -LiteralPath $path), [ref] $null, [ref] $errors)
    foreach ($found in $errors) { "${path}:$($found.Extent.StartLineNumber): $($found.Message)" }
    foreach ($rule in $rules.GetEnumerator()) {
        foreach ($found in $tree.FindAll($rule.Value, $true)) { "${path}:$($found.Extent.StartLineNumber): $($rule.Key)" }
    }
}
$problems
exit [int] [bool] $problems
