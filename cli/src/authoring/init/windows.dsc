// To use the resources of an existing DSC module, put it in this project and import it:
//   import module "modules/PSDscResources" as win

/// A text file in the machine's data folder. The scripts get the properties as parameters.
resource DataFile {
  key name: string
  text: string

  test pwsh '''
    $path = Join-Path $env:ProgramData $name
    (Test-Path -LiteralPath $path) -and ([IO.File]::ReadAllText($path) -ceq $text)
    '''
  set pwsh '''
    [IO.File]::WriteAllText((Join-Path $env:ProgramData $name), $text)
    '''
}

/// What every machine must look like.
configuration Baseline {
  platform = "windows"
  version  = "1.0.0"

  /// Each assignment, or the portal, can change this without a rebuild.
  policy param greeting: string = "Authorised use only."

  DataFile notice { name = "dscc-hello.txt", text = greeting }
}
