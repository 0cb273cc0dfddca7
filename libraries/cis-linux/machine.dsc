// What the rules need to know about a machine.

/// Ubuntu counts as Debian here.
let is_debian = fact.os.family == "debian"
let is_red_hat = fact.os.family == "redhat"
let is_container = fact.virtualization.kind == "container"

/// Whether it is this distribution, in this version or a later one. Debian's unreleased ones have no number.
fn is_at_least(id: string, version: string): bool =
  fact.os.id == id && (fact.os.version == "" || compare_versions(fact.os.version, version) >= 0)

let is_supported = is_at_least("debian", "12") || is_at_least("ubuntu", "22.04")
  || (is_red_hat && compare_versions(fact.os.version, "8") >= 0)

/// A file that is not there holds nothing.
fn text_of(file: path): string = fact.file(file).content ?? ""

/// A file's text without the lines that are comments.
fn settings_of(file: path): string = replace_matches(text_of(file), '(?m)^[ \t]*#.*', "")

/// The line of a file that matches, or else the given one. With it, a `Line` keeps a stricter setting.
fn line_or(file: path, pattern: regex, otherwise: string): string = find_all(text_of(file), pattern)[0] ?? otherwise

/// The files in which some line that is no comment matches.
fn matching(files: list<string>, pattern: regex): list<string> =
  [for file in files if matches(settings_of(file), pattern): file]

let no_login_shells = ["/usr/sbin/nologin", "/sbin/nologin", "/usr/bin/false", "/bin/false"]

/// The accounts of people.
let people = [
  for user in fact.users
    if user.uid >= fact.uid_min && user.uid != 65534 && !(user.shell in no_login_shells): user
]

/// The message of a `Check`, with the first few of the things that break it.
fn but_for(wanted: string, offenders: list<string>): string = offenders == []
  ? wanted
  : "${wanted}, but for ${join([for place, name in offenders if place < 10: name], ", ")}"
    + (len(offenders) > 10 ? " and ${len(offenders) - 10} more" : "")
