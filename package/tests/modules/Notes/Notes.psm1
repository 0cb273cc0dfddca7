using namespace System.Collections.Generic
using module ./Base/Base.psm1

<# [DscResource()] class Commented { [DscProperty(Key)] [string] $Name } #>
function Format-Note([string] $Path) {
    ${odd`}name} = "a `" brace } in $( if ($Path) { "text ($Path)" } else { '}' } )"
    $quoted = @"
[DscResource()] class Quoted { it's "not" real
"@
    "${odd`}name}$quoted" # }
}

# Keeps a file's text. The text "throw" makes Set fail, and "ignore" makes it do nothing.
[DscResource()]
class Note : NoteBase {
    [DscProperty(Key)]
    [string] $Path

    [DscProperty(Mandatory = $true)]
    [System.String]
    $Text

    hidden [Dictionary[string, List[int]]] $NotForDsc
    static [int] $Calls = 0

    Note() : base() { }

    [bool] Test() {
        return [IO.File]::Exists($this.Path) -and [IO.File]::ReadAllText($this.Path) -ceq $this.Text
    }

    [void] Set() {
        if ($this.Text -eq 'throw') { throw 'the note refuses' }
        if ($this.Text -ne 'ignore') { [IO.File]::WriteAllText($this.Path, $this.Text) }
    }

    [Note] Get() {
        $this.Reasons = [NoteReason] @{ Code = 'Note:Note:text'; Phrase = "The note is right: $($this.Test())" }
        return $this
    }
}

class Margin {
    [DscProperty(Key)] [ValidateSet('Left', "Right", IgnoreCase = $true)] [string] $Side
    [DscProperty()] [ValidateRange(0, 80)] [int] $Width
}

# Complies when its margins add up to 3 and its label `a` is `b`.
[DscResource(RunAsCredential = 'NotSupported')] class Layout : NoteBase {
    [DscProperty(Key)] [string] $Name; [DscProperty()] [Margin[]] $Margins
    [DscProperty()] [Margin] $Gutter
    [DscProperty()] [hashtable] $Labels = @{
        default = 'none'
    }
    [DscProperty()] [uint64] $Bytes
    [DscProperty()] [System.Nullable[bool]] $Ruled
    [DscProperty()] [Nullable[System.UInt16]] $Lines
    [DscProperty()] [ValidateSet(1, 2, 4)] [byte] $Columns
    [DscProperty(Mandatory = $false)] [double] $Scale
    [DscProperty()] [Presence[]] $History
    [DscProperty()] [string[]] $Words

    [bool] Test() { return ($this.Margins.Width | Measure-Object -Sum).Sum -eq 3 -and $this.Labels.a -eq 'b' }
    [void] Set() { $global:DSCMachineStatus = 1 }
    [Layout] Get() {
        $this.Reasons = [NoteReason] @{ Code = 'Layout:Layout:bytes'; Phrase = "$($this.Bytes) bytes" }
        return $this
    }
}

[DscResource()]
class Login {
    [DscProperty(Key)] [string] $User
    [DscProperty()] [pscredential] $Password

    [bool] Test() { return $true }
    [void] Set() { }
    [Login] Get() { return $this }
}
