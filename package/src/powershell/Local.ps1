# Serves `dscc test` and `dscc apply` until its input closes.
# A request is a line: a verb, a tab, and a resource as JSON. The reply is a line of tab-separated fields:
# the marker, a status, and the phrases. The marker tells it from whatever a resource's children print.
param([string] $Marker)

$folders = "$PSScriptRoot/Modules", "$PSHOME/Modules"
if ($IsWindows) { $folders += "$env:SystemRoot/System32/WindowsPowerShell/v1.0/Modules" }
$env:PSModulePath = $folders -join [IO.Path]::PathSeparator
. "$PSScriptRoot/Modules/DsccResources/Runner.ps1"

$utf8 = [Text.UTF8Encoding]::new($false)
$requests = [IO.StreamReader]::new([Console]::OpenStandardInput(), $utf8)
$replies = [IO.StreamWriter]::new([Console]::OpenStandardOutput(), $utf8)
while ($request = $requests.ReadLine()) {
    $verb, $json = $request.Split([char] 9, 2)
    $outcome = Invoke-DsccResource (Read-DsccJson $json) $verb
    $status = $outcome.Status -eq 'corrected' -and $outcome.Restart ? 'restart' : $outcome.Status
    $replies.Write("`n$Marker`t$status`t$($outcome.Phrases -join "`t")`n")
    $replies.Flush()
}
# A resource that ignored its deadline may still hold a thread.
[Environment]::Exit(0)
