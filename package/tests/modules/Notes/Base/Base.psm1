enum Presence {
    Present = 1
    Absent
}

class NoteReason {
    [DscProperty()] [string] $Code
    [DscProperty()] [string] $Phrase
}

class NoteBase {
    [DscProperty()] [Presence] $Ensure = [Presence]::Present
    [DscProperty(NotConfigurable)] [NoteReason[]] $Reasons
}
