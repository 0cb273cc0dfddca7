# A module for the tests. It uses every kind of declaration that dscc reads.
@{
    RootModule           = 'Notes.psm1'
    ModuleVersion        = "1.4.0"; GUID = '0b0e5c1e-5d0c-4d5c-8c1e-0d5cc0de0002'
    Description          = 'It''s for notes. # Not a comment.'
    DscResourcesToExport = @(
        'Note' # The one that does something.
        'Layout', 'Login'
    )
    PrivateData          = @{ PSData = @{ ReleaseNotes = @'
Braces } and quotes ' in a here-string.
'@
        }
    }
}
