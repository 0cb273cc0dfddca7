//! The one registry of diagnostic codes. A code never changes its meaning, and is never used again.

use super::Severity;

macro_rules! codes {
    ($($variant:ident $id:literal $title:literal $explanation:literal $example:expr;)*) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Code {
            $($variant,)*
        }

        impl Code {
            /// In the order of their ids.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// Such as `E0301`.
            pub fn id(self) -> &'static str {
                match self { $(Self::$variant => $id,)* }
            }

            pub fn title(self) -> &'static str {
                match self { $(Self::$variant => $title,)* }
            }

            /// Markdown.
            pub fn explanation(self) -> &'static str {
                match self { $(Self::$variant => $explanation,)* }
            }

            /// A whole `main.dsc` that is reported with this code and no other.
            pub fn example(self) -> &'static str {
                match self { $(Self::$variant => concat!($example, "\n"),)* }
            }
        }
    };
}

/// A configuration around some lines.
macro_rules! linux {
    ($($line:literal)*) => {
        concat!("configuration Example {\n  platform = \"linux\"\n  version  = \"1.0.0\"\n\n", $("  ", $line, "\n",)* "}")
    };
}

impl Code {
    /// By id, in any letter case.
    pub fn named(id: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|code| code.id().eq_ignore_ascii_case(id))
    }

    pub fn severity(self) -> Severity {
        if self.id().starts_with('W') { Severity::Warning } else { Severity::Error }
    }
}

codes! {
    Unexpected "E0101" "Something is missing or out of place"
        "The text does not follow the grammar here. The message says what dscc expected at this place."
        "let ports = [22 443]";
    Unbalanced "E0102" "A bracket has no partner"
        "Every `{`, `[` and `(` needs its closing partner. The mistake can lie well before the place where it shows."
        "let ports = [22, 443";
    UnclosedString "E0103" "A string does not end"
        "A string in one pair of quotes ends on the line where it starts, and each `${` needs its `}`. \
         For text of several lines, use `\"\"\"` or `'''`."
        r#"let greeting = "hello"#;
    BadEscape "E0104" "A backslash starts no escape"
        "Inside double quotes a backslash starts an escape. Write `\\\\` for the character itself, or use single \
         quotes, in which nothing is special. They suit Windows paths and patterns."
        r#"let folder = "C:\Windows""#;
    BadMultilineString "E0105" "A multi-line string is laid out wrongly"
        "The text starts on the line after the opening quotes, and the closing quotes come first on their line. \
         Their indentation is removed from every line, so no line may be indented less."
        "let banner = \"\"\"\n  Authorised\nuse only.\n  \"\"\"";
    BadNumber "E0106" "A number cannot be read"
        "Numbers are decimal, fit in 64 bits, and have no leading zero and no unit. Modes and durations are \
         strings: `\"0644\"`, `\"30s\"`."
        "let private = 0600";
    NotPlainText "E0107" "This string cannot be computed"
        "An import's path, a type and a script body are fixed text. A script gets its properties as variables, so \
         that no value is ever spliced into code."
        r#"type Stage = "${stage}""#;
    ForeignSyntax "E0108" "This is another language's spelling"
        "Comments start with `//`, names have no `$`, and a line end or a comma separates items."
        "# The port that sshd listens on.\nlet port = 22";

    UnreadableFile "E0201" "A file cannot be read"
        "Paths are relative to the file that holds them, with `/` between folders on every system. Sources, \
         templates, scripts and parameter files are UTF-8, or UTF-16 with a byte-order mark. A folder given to \
         `tree` may hold only files and folders."
        r#"let banner = file("files/missing.txt")"#;
    ImportCycle "E0202" "Files import each other"
        "Imports go one way. Move what both files need into a third one."
        r#"import "main.dsc" as again"#;
    BadModule "E0203" "A DSC module cannot be imported"
        "`import module` takes a `.nupkg`, or the folder that holds the module's manifest. A module that it \
         requires must lie beside it. No machine-wide module path is searched, so a build needs only the project."
        r#"import module "modules/Missing" as missing"#;
    BadData "E0205" "A data file is not well formed"
        "`data` reads YAML, JSON, TOML and CSV, and tells which it is from the ending of the file's name. A YAML file holds \
         one document and no custom tags. A CSV file has a row that names its columns, and the same cells in every row."
        r#"let hosts: list<string> = data("hosts.xlsx")"#;
    BadLibrary "E0210" "A library is missing, or differs from its lock"
        "`import library` takes the name of a library that `dscc add` has copied into `libraries/` and recorded in \
         `dscc.lock`. A build fetches nothing, and refuses a copy that was edited, since the next update would lose \
         the edit. Set the library's properties or waive its rules instead."
        r#"import library "ssh-baseline" as ssh"#;

    UnknownName "E0301" "A name is not declared"
        "A name is visible in the whole block that declares it, and in the blocks inside. Instances are also \
         visible outside their `for` or `if`. What another file declares is reached through its import, as in \
         `ssh.Baseline`. Setting a property declares no name."
        "let port  = 22\nlet ports = [prot]";
    DuplicateName "E0302" "A name is declared twice"
        "Within one block, values, types and instances share one namespace. Ids, configurations, policy \
         parameters and a resource type's properties must also differ in more than letter case, because DSC and \
         Azure ignore it. A `param` that is given a value must be the only one of its name in the project."
        "let port = 22\nlet port = 2222";
    Misplaced "E0303" "This does not belong here"
        "Imports, `param`, `resource`, `component` and `configuration` stand at the top of a file. Instances, \
         waivers and `policy param` stand in a configuration, and the first two also in a component. The body of \
         an instance holds only `name = value`."
        r#"File motd { path = "/etc/motd" }"#;
    WrongKindOfName "E0304" "A name is used as something that it is not"
        "Types, values and instances are different things. An instance can be referred to by `depends_on`, a \
         trigger or `waive`, but it has no value: to share one between instances, put it in a `let`."
        linux!(
            r#"File motd { path = "/etc/motd" }"#
            r#"Link issue { path = "/etc/issue", target = motd.path }"#
        );
    DefinitionCycle "E0305" "Something is defined in terms of itself"
        "Declarations can stand in any order, but no value, function, type or component may lead back to itself. That is \
         why every build ends."
        "let low  = high - 1\nlet high = low + 1";
    BadName "E0306" "A name or key cannot be used"
        "Names end up in MOF documents, PowerShell classes and Azure objects, which reserve a few of them. \
         Choose another name if yours is reserved, \
         and make each key one short line of printable text."
        linux!(r#"File motd[""] { path = "/etc/motd" }"#);
    MissingKey "E0307" "An instance needs a key"
        "Each round of a loop makes an instance, and each instance needs an id of its own. Give it a key in \
         brackets: `block[name]` is reported as `block[udf]`."
        linux!(r#"for name in ["a", "b"] {"# r#"  File marker { path = "/run/${name}" }"# "}");

    TypeMismatch "E0401" "A value has the wrong type"
        "Nothing is converted silently, except that a string is accepted as bytes and an `int` or `bool` can stand \
         in `${…}`. Use `string`, `int` or `float` to convert. A value of type `T?` may be null: give it a fallback \
         with `??`, or test it with `!= null` first. Branches that are not taken are checked too."
        linux!(r#"File motd { path = "/etc/motd", mode = 644 }"#);
    BadValue "E0402" "A value is not one that its type allows"
        "The value is of the right sort, but lies outside a range, is not among a union's members, or is not a \
         well-formed mode, path, pattern, duration or date."
        linux!(r#"File motd { path = "/etc/motd", state = "abesnt" }"#);
    UnknownProperty "E0403" "There is no such property or field"
        "A resource, a block or a record takes only the names that its type declares, so that a misspelt \
         setting is never ignored. `dscc explain TYPE` lists a type's properties."
        linux!(r#"File motd { path = "/etc/motd", onwer = "root" }"#);
    MissingProperty "E0404" "A required property or field is missing"
        "A property without a default is required unless its type ends in `?`."
        linux!(r#"File motd { content = "Welcome\n" }"#);
    RepeatedProperty "E0405" "A property or key is set twice"
        "Neither value would be the obvious winner. To choose between two, write `condition ? a : b`."
        r#"let limits = { files = 1024, files = 4096 }"#;
    BadOperand "E0406" "An operator does not apply to these types"
        "Arithmetic takes two ints or two floats. `+` also joins two strings, lists or maps. Values of different \
         types are never equal, so comparing them is an error."
        r#"let label = "port " + 22"#;
    BadCall "E0407" "A function is called wrongly"
        "The function needs another number of arguments, or what is called is not a function. There are no \
         methods: write `len(names)`."
        r#"let line = join(["a", "b"])"#;
    BadType "E0408" "A type is not well formed"
        "`list`, `set` and `map` take one type, only `int` takes a range, and a range cannot be empty. A record's \
         field has no default: make it optional, and use `??` where it is read."
        "type Ports = list";

    Evaluation "E0501" "A value cannot be computed"
        "The expression is well typed, but fails for these values: an index or key is missing, a number \
         overflows, or a division is by zero. `get(map, key)` gives null for a missing key."
        "let ports = [22, 443]\nlet third = ports[2]";
    TooLate "E0502" "A value is not known in time"
        "A value is known at build time, when a policy is assigned (`policy param`), or on the machine (`fact`, \
         `secret`). File names, ids, reasons, defaults and the Azure blocks are needed at build time. \
         The message shows how the value came to be late."
        linux!(
            r#"let name = "files/${fact.hostname}.conf""#
            r#"File site { path = "/etc/site.conf", content = file(name) }"#
        );
    SecretExposed "E0503" "A secret would be shown"
        "Whatever is computed from a secret is secret too. It can go only into a property that keeps it out of \
         reports and out of programs' arguments, such as a `File`'s `content`. It cannot be part of a key or an \
         id, nor decide an `if` or a `for`."
        linux!(r#"Command login { run = ["login", secret.file("/root/token")], creates = "/run/in" }"#);
    Limit "E0504" "A limit is exceeded"
        "The sizes of sources, values and expansions are bounded far above real use, so that a mistake is refused \
         at once instead of exhausting the machine. The manual's page on limits lists them."
        "let numbers = range(0, 100000000)";

    UnknownParameter "E0601" "A value is given for a parameter that is not declared"
        "A value that binds to nothing is most likely misspelt, and ignoring it would build something other than \
         what was asked for. `--param` and `--params` set a `param`; an assignment's `parameters` set a \
         `policy param` of its configuration."
        concat!(
            linux!(r#"File motd { path = "/etc/motd" }"#),
            "\n\nazure {\n  project         = \"example\"\n  scope           = \"/subscriptions/00000000-0000-0000-0000-000000000000\"\n  \
             location        = \"uksouth\"\n  storage_account = \"/subscriptions/00000000-0000-0000-0000-000000000000\
             /resourceGroups/ops/providers/Microsoft.Storage/storageAccounts/ops\"\n}",
            "\n\nassignment all {\n  configuration = Example\n  scope         = \"/subscriptions/00000000-0000-0000-0000-000000000000\"\n  \
             parameters    = { banner = \"Welcome\" }\n}"
        );
    MissingParameter "E0602" "A parameter has no value"
        "A parameter without a default needs a value: `--param name=value`, a line in a `--params` file, or, for \
         a `policy param`, an entry in the assignment's `parameters`."
        "param env: string\n\nlet project = \"research-${env}\"";
    BadParameter "E0603" "A parameter's value or type cannot be used"
        "Text from outside is read by the parameter's type. A list, map or record is given as JSON. Azure passes \
         a `policy param` as text, so it cannot hold bytes."
        linux!("policy param logo: bytes" r#"File logo_file { path = "/srv/logo.png", content = logo }"#);
    UnusedPolicyParameter "E0604" "A policy parameter reaches no resource"
        "The portal would offer a setting that changes nothing. Use the parameter, or remove it."
        linux!(r#"policy param banner: string = "Welcome""# r#"File motd { path = "/etc/motd" }"#);

    BrokenRule "E0701" "Properties do not go together"
        "Each value has the right type, but the resource type does not allow them together. Its reference page lists \
         what it needs."
        linux!(r#"File motd { path = "/etc/motd", state = "absent", content = "Welcome\n" }"#);
    BadResourceType "E0702" "A `resource` declaration is incomplete or inconsistent"
        "A resource type needs a `get` or a `test` script, which is called a body, and can have each only once. Bodies are `sh`, `bash`, `python` or \
         `pwsh`. If one is `pwsh`, all are, and there is a `test`. A key is a single value that is never null. \
         Where PowerShell is installed, a `pwsh` body must also pass its parser."
        "resource Marker {\n  key name: string\n\n  set sh 'touch \"/run/$DSC_NAME\"'\n}";
    NoSuchInstance "E0703" "A reference names no instance"
        "No round of the loop made an instance with this key. A reference to an instance in a branch that is not taken is not an error, and is ignored."
        linux!(
            r#"for name in ["a", "b"] {"# r#"  File marker[name] { path = "/run/${name}" }"# "}"
            r#"File done { path = "/run/done", depends_on = [marker["c"]] }"#
        );
    DependencyCycle "E0704" "Resources wait for each other"
        "`depends_on`, `restart_on`, `reload_on` and `run_on` each put a resource after those that it names, and \
         a component stands for all its children. No order satisfies a cycle, so remove one of its references."
        linux!(
            r#"File first { path = "/run/first", depends_on = [second] }"#
            r#"File second { path = "/run/second", depends_on = [first] }"#
        );
    Conflict "E0705" "Two resources want different things of one object"
        "Each would undo the other on every run, so the machine could never comply. Change one of them. To \
         override a rule of a component that is not yours, `waive` it and add your own."
        linux!(
            r#"File motd { path = "/etc/motd", content = "Welcome\n" }"#
            r#"Line notice { path = "/etc/motd", line = "Authorised use only." }"#
        );
    BadWaiver "E0706" "A waiver cannot apply"
        "A waiver must give a reason, and must name something that exists and has no other waiver."
        linux!(r#"File motd { path = "/etc/motd" }"# r#"waive motd { reason = "" }"#);
    AgentCannotRun "E0707" "Azure's agent could not run this"
        "The agent runs a subset of DSC: no in-box `PSDesiredStateConfiguration` resources, credentials, reboots, \
         `WaitFor…` or composite resources, only class-based resources on Linux, one version of each module, and \
         packages of up to 100 MB. Some built-in types, properties and facts are for one platform, and `sh`, `bash` and \
         `python` bodies are for Linux."
        "configuration Example {\n  platform = \"windows\"\n  version  = \"1.0.0\"\n\n  Sysctl swap { key = \"vm.swappiness\", value = 10 }\n}";
    BadConfiguration "E0708" "A configuration cannot become a package"
        "A configuration must have at least one resource, and a version of three numbers, such as `\"1.4.0\"`."
        "configuration Example {\n  platform = \"linux\"\n  version  = \"latest\"\n\n  File motd { path = \"/etc/motd\" }\n}";

    Azure "E0801" "Azure would refuse this"
        "An `azure` or `assignment` block breaks one of Azure's rules or limits, or an assignment has no `azure` \
         block to say where it is deployed. It is refused now, instead of halfway through a deployment."
        concat!(
            linux!(r#"File motd { path = "/etc/motd" }"#),
            "\n\nassignment all {\n  configuration = Example\n  scope         = \"/subscriptions/00000000-0000-0000-0000-000000000000\"\n}"
        );

    Unused "W0901" "A value is never used"
        "Setting this parameter or property changes nothing, or this `let` is read nowhere. Use it or remove it. \
         A name that starts with `_` is not reported."
        "param port: int = 22";
    ModuleCaveat "W0902" "A resource may not work under Azure's agent"
        "The agent never restarts a machine, so a resource that asks for a restart through `DSCMachineStatus` \
         leaves its change unfinished until someone else restarts it."
        "resource Rename {\n  key name: string\n\n  test pwsh '$env:COMPUTERNAME -eq $name'\n  \
         set pwsh 'Rename-Computer $name; $global:DSCMachineStatus = 1'\n}";
    Jinja "W0908" "Jinja markup is only text here"
        "dscc writes `{{ name }}` as `${name}`, `{% if a %}` as `${if a}` and `{% for x in xs %}` as \
         `${for x in xs}`, and ends both with `${end}`. Where the markup is meant for another program, use single \
         quotes in a source, `${\"{{\"}` in a template, or the tag `!unsafe` in YAML."
        r#"let greeting = "Welcome to {{ hostname }}""#;
    CredentialInSource "W0910" "A credential is written in the source"
        "This value holds a private key, a password hash, a shared access signature, an account key or a URL with a \
         password. Whoever can read the source, the package or the assignment can read it too. Have the machine \
         read it instead, with `secret.key_vault(url)` or `secret.file(path)`."
        linux!(r#"File token { path = "/etc/shop/share", content = "https://acme.example/share?sv=2024&sig=c2lnbmF0dXJl" }"#);
    Expired "W0911" "A waiver or exemption has ended"
        "The day in `until` has passed, so machines judge the rule again and an apply enforces it. Remove the \
         waiver or exemption, or give it a later day. The package is the same whenever it is built."
        linux!(r#"File motd { path = "/etc/motd" }"# r#"waive motd { reason = "Moves in June", until = "2020-06-30" }"#);
}
