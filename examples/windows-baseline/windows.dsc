// Resource types for Windows. The agent's own PowerShell runs their bodies, so they need no module.

/// One value of a registry key.
resource RegistryValue {
  /// Such as 'HKLM:\SOFTWARE\Contoso'. It is made if it is missing.
  key path: string
  key name: string
  kind: "DWord" | "String" = "DWord"
  /// A number is given as text too, so that a policy parameter can set it.
  value: string

  test pwsh '''
    $key = Get-Item -LiteralPath $path -ErrorAction Ignore
    $actual = if ($key) { $key.GetValue($name, $null, 'DoNotExpandEnvironmentNames') }
    if ($null -eq $actual) {
        "$name is not set; expected '$value'"
        return $false
    }
    # A DWord reads back as a signed number.
    if ($actual -is [int]) { $actual = $actual -band 0xFFFFFFFFL }
    "$name is the $($key.GetValueKind($name)) '$actual'; expected the $kind '$value'"
    return $key.GetValueKind($name) -eq $kind -and "$actual" -ceq $value
    '''
  set pwsh '''
    # With -Force, New-Item would empty a key that exists.
    if (-not (Test-Path -LiteralPath $path)) { $null = New-Item -Path $path -Force }
    $typed = if ($kind -eq 'DWord') { [uint32] $value } else { $value }
    Set-ItemProperty -LiteralPath $path -Name $name -Type $kind -Value $typed
    '''
}

/// A service that always runs, or that never does. One that is not installed counts as disabled.
resource WindowsService {
  key name: string
  state: "running" | "disabled"

  test pwsh '''
    $service = Get-Service -Name $name -ErrorAction Ignore
    if (-not $service) {
        "$name is not installed"
        return $state -eq 'disabled'
    }
    $actual = "$($service.Status), $($service.StartType)"
    $expected = if ($state -eq 'running') { 'Running, Automatic' } else { 'Stopped, Disabled' }
    "$name is $actual; expected $expected"
    return $actual -eq $expected
    '''
  set pwsh '''
    if ($state -eq 'running') {
        Set-Service -Name $name -StartupType Automatic
        Start-Service -Name $name
    } else {
        Set-Service -Name $name -StartupType Disabled
        Stop-Service -Name $name
    }
    '''
}

/// What one subcategory of the advanced audit policy records.
resource AuditPolicy {
  /// From `auditpol /list /subcategory:* /v`. Names change with the machine's language, and GUIDs do not.
  key guid: string
  success: bool = true
  failure: bool = true

  test pwsh '''
    # Only a backup gives the setting as a number instead of as translated text.
    $backup = Join-Path ([IO.Path]::GetTempPath()) "$(New-Guid).csv"
    try {
        $null = auditpol /backup "/file:$backup"
        if ($LASTEXITCODE) { throw "auditpol exited with $LASTEXITCODE" }
        $row = Get-Content -LiteralPath $backup | Where-Object { $_ -like "*,{$guid},*" } | Select-Object -First 1
    } finally {
        Remove-Item -LiteralPath $backup -ErrorAction Ignore
    }
    if (-not $row) { throw "there is no subcategory $guid" }
    $actual = [int] $row.Split(',')[-1] -band 3
    $expected = [int] $success + 2 * [int] $failure
    $words = 'nothing', 'successes', 'failures', 'successes and failures'
    "It records $($words[$actual]); expected $($words[$expected])"
    return $actual -eq $expected
    '''
  set pwsh '''
    $switch = 'disable', 'enable'
    $null = auditpol /set "/subcategory:{$guid}" "/success:$($switch[[int] $success])" "/failure:$($switch[[int] $failure])"
    if ($LASTEXITCODE) { throw "auditpol exited with $LASTEXITCODE" }
    '''
}

/// Turns one protocol on or off in Schannel, for both ends of a connection. It takes effect at the next restart.
component Protocol {
  name: "SSL 3.0" | "TLS 1.0" | "TLS 1.1" | "TLS 1.2"
  allowed: bool

  for side in ["Client", "Server"] {
    let path = join(['HKLM:\SYSTEM\CurrentControlSet\Control\SecurityProviders\SCHANNEL\Protocols', name, side], '\')

    RegistryValue enabled[side] { path = path, name = "Enabled", value = allowed ? "1" : "0" }
    RegistryValue opt_in[side] { path = path, name = "DisabledByDefault", value = allowed ? "0" : "1" }
  }
}
