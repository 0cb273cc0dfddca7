// Which control of each benchmark a rule meets. The benchmarks number their controls differently.

let benchmarks = {
  debian_12    = "CIS Debian 12 v1.1.0"
  debian_13    = "CIS Debian 13 v1.0.0"
  ubuntu_22_04 = "CIS Ubuntu 22.04 v2.0.0"
  ubuntu_24_04 = "CIS Ubuntu 24.04 v1.0.0"
  rhel_8       = "CIS RHEL 8 v4.0.0"
  rhel_9       = "CIS RHEL 9 v2.0.0"
  rhel_10      = "CIS RHEL 10 v1.0.1"
}

type Numbers = {
  debian_12: string?
  debian_13: string?
  ubuntu_22_04: string?
  ubuntu_24_04: string?
  rhel_8: string?
  rhel_9: string?
  rhel_10: string?
}

// The numbers come from ComplianceAsCode, and a row is named as OpenSCAP's rule is, where there is one.
let table: map<Numbers> = data("controls.csv")

fn numbers(rows: string, benchmark: string): list<string> =
  unique(flatten([for row in words(rows): words(get(table[row], benchmark) ?? "")]))

/// The controls of the rows whose names are given, with spaces between them.
fn of(rows: string): list<string> =
  flatten([for benchmark, name in benchmarks: [for number in numbers(rows, benchmark): "${name} ${number}"]])
