//! What a resource leaves behind when it leaves the source, and `removed = "revert"`.

use dscc_model::text;
use dscc_testkit::project::Project;
use dscc_testkit::wine::{Package, Wine};

use crate::packages::{CODE, make_msi, make_release};
use crate::{DSCC, utf16};

const REVERT: &str = "removed = \"revert\"";
const BASE: &str = r#"Registry base { key = 'HKLM\SOFTWARE\Base', name = "On", dword = 1 }"#;
const VARIABLES: &str = r"HKLM\SYSTEM\CurrentControlSet\Control\Session Manager\Environment";
const SERVICES: &str = r"HKLM\SYSTEM\CurrentControlSet\Services";

fn version<'w>(wine: &'w Wine, resources: &str) -> Package<'w> {
    wine.build(DSCC, "", &format!("{REVERT}\n{BASE}\n{resources}"))
}

/// These keys as `reg` exports them, and all that is in `C:\Shop`, with whether everybody can read it.
fn snapshot(wine: &Wine, keys: &[&str]) -> String {
    let shop = Wine::outside(r"C:\Shop");
    let files = wine
        .root()
        .sh(&format!("cd {shop}; (find .; find . -perm -o=r; find . -type f -exec sha256sum {{}} +) | sort"));
    files + &snapshot_of_keys(wine, keys)
}

fn snapshot_of_keys(wine: &Wine, keys: &[&str]) -> String {
    let mut all = String::new();
    for key in keys {
        wine.cmd(&format!(r#"reg export "{key}" C:\export.reg /y"#));
        all += &text::decode_lossy(&wine.read(r"C:\export.reg"));
    }
    all
}

fn query(wine: &Wine, key: &str) -> String {
    wine.run(&["reg", "query", key, "/s"]).stdout
}

#[test]
fn a_machine_goes_from_one_version_to_the_next_and_back() {
    let Some(wine) = Wine::start() else { return };
    wine.write(r"C:\Shop\wide.ini", utf16("[Shop]\r\nName=\u{10a}\u{a0a}\r\nPort=80"));
    wine.write(r"C:\Shop\app.ini", "port=80\r\nhost=old-db\r\n");
    wine.write(r"C:\Shop\notice.txt", "old\r\n");
    wine.write(r"C:\Shop\private.txt", "mine\r\n");
    wine.root().sh(&format!("chmod 600 {}", Wine::outside(r"C:\Shop\private.txt")));
    wine.cmd(&format!(
        r#"
        reg add HKLM\SOFTWARE\Shop /v Port /t REG_DWORD /d 80 /f
        reg add HKLM\SOFTWARE\Shop /v DisablePasswordChange /t REG_DWORD /d 3000 /f
        reg add HKLM\SOFTWARE\Shop /v Retyped /t REG_EXPAND_SZ /d %%windir%% /f
        reg add HKLM\SOFTWARE\Shop /v Hosts /t REG_MULTI_SZ /d a\0b /f
        reg add HKLM\SOFTWARE\Shop /ve /d default /f
        reg add HKLM\SOFTWARE\Shop\List /v Extra /t REG_BINARY /d 00ff00 /f
        reg add "{VARIABLES}" /v SHOP_PATH /d "C:\One;C:\Two;C:\Three;C:\Four" /f
        reg add "{VARIABLES}" /v SHOP_DEBUG /d 1 /f
        sc create Seldom binPath= C:\seldom.exe start= auto
        net start TermService
        "#
    ));
    let first = version(&wine, "");
    first.apply().has("base=corrected");
    let state = || {
        let mut all = snapshot(&wine, &[r"HKLM\SOFTWARE\Shop", VARIABLES]);
        all += &query(&wine, r"HKLM\SOFTWARE\WOW6432Node\Shop");
        for name in ["Seldom", "Spooler", "TermService"] {
            all +=
                &wine.cmd(&format!("reg query {SERVICES}\\{name} /v Start\nsc query {name} | findstr STATE"));
        }
        all
    };
    let before = state();

    let next = version(
        &wine,
        r#"
        let shop = 'HKLM\SOFTWARE\Shop'
        Registry port { key = shop, name = "PORT", dword = 443 }
        Registry change { key = shop, name = "DisablePasswordChange", dword = 0 }
        Registry retyped { key = shop, name = "Retyped", qword = -1 }
        Registry hosts { key = shop, name = "Hosts", state = "absent" }
        Registry default { key = shop, name = "", multi_string = [] }
        Registry deep { key = 'HKLM\SOFTWARE\Shop\New\Deep', name = "A", string = "a" }
        Registry narrow { key = shop, view = "32", name = "A", binary = "", kind = "none" }
        Registry only { key = 'HKLM\SOFTWARE\Shop\List', only_names = [] }
        Environment list { name = "shop_path", includes = ['C:\Five'], excludes = ['c:\one', 'C:\three'] }
        Environment new_list { name = "SHOP_LIBS", includes = ['C:\A', 'C:\B'] }
        Environment home { name = "SHOP_HOME", value = 'C:\Shop' }
        Environment debug { name = "SHOP_DEBUG", state = "absent" }
        File notice { path = 'c:\SHOP\Notice.txt', content = "new" }
        File private { path = 'C:\Shop\private.txt', state = "absent" }
        File made { path = 'C:\Shop\a\b\made.txt', content = "made" }
        Directory site { path = 'C:\Shop\site', source = { "css/a.css" = "a {}" } }
        Line wide { path = 'C:\Shop\wide.ini', line = "Name=New", match = "^Name=" }
        Block more { path = 'C:\Shop\wide.ini', name = "more", comment = ";", content = "Logs=1" }
        Line first { path = 'C:\Shop\new.ini', line = "a=1" }
        Replace host { path = 'C:\Shop\app.ini', match = "old-db", with = "new-db" }
        Service seldom { name = "SELDOM", start = "manual" }
        Service spooler { name = "Spooler", running = true, enabled = true }
        Service desktop { name = "TermService", running = false, enabled = false }
        "#,
    )
    .replacing(first);
    let report = next.apply();
    assert!(report.statuses()[1..].iter().all(|(_, status)| *status == "corrected"), "{}", report.phrases);
    assert!(!next.audit().phrases.contains("(removed)"));
    // What comes back is the first state, and not the drift.
    wine.cmd(r"reg add HKLM\SOFTWARE\Shop /v Port /t REG_DWORD /d 1 /f");
    next.apply();
    let changed = state();

    let kept = wine.build(DSCC, "", BASE).replacing(next);
    kept.apply().has("base=compliant (removed)=compliant").says("`removed = \"revert\"` would undo it");
    let back = version(&wine, "").replacing(kept);
    let audit = back.audit().has("base=compliant (removed)=drifted").says("it is to be undone");
    assert!(!audit.phrases.contains("it stays"), "{}", audit.phrases);
    assert_eq!(state(), changed);

    back.apply().has("base=compliant (removed)=corrected");
    assert_eq!(state(), before);
    back.apply().has("base=compliant");
}

#[test]
fn what_others_have_changed_or_still_want_stays() {
    let Some(wine) = Wine::start() else { return };
    wine.write(r"C:\Shop\app.ini", "a=1\r\n");
    wine.cmd(r"reg add HKLM\SOFTWARE\Old\Tree /v Leaf /d green /f");
    let next = version(
        &wine,
        r#"
        Registry changed { key = 'HKLM\SOFTWARE\Shop', name = "Changed", dword = 1 }
        Registry in_use { key = 'HKLM\SOFTWARE\Shop\Data', name = "Ours", dword = 1 }
        Registry shared { key = 'HKLM\SOFTWARE\Shared', name = "Both", dword = 1 }
        Registry respelt { key = 'HKLM\SOFTWARE\Shop', name = "Respelt", dword = 1 }
        Registry tree { key = 'HKLM\SOFTWARE\Old\Tree', state = "absent" }
        Environment list { name = "SHOP_PATH", includes = ['C:\Ours'] }
        File respelt_file { path = 'C:\Shop\Respelt.txt', content = "a" }
        Line line { path = 'C:\Shop\app.ini', line = "b=2" }
        Directory data { path = 'C:\Shop\data' }
        Command job { run = ["cmd", "/c", 'echo x>C:\Shop\done.txt'], creates = 'C:\Shop\done.txt' }
        "#,
    );
    next.apply();
    let other =
        wine.build(DSCC, "", r#"Registry also { key = 'hklm\software\SHARED', name = "BOTH", dword = 1 }"#);
    other.audit().has("also=compliant");
    wine.cmd(&format!(
        r#"
        reg add HKLM\SOFTWARE\Shop /v Changed /t REG_DWORD /d 2 /f
        reg add HKLM\SOFTWARE\Shop\Data /v Theirs /d x /f
        reg add "{VARIABLES}" /v SHOP_PATH /d "C:\Ours;C:\Theirs" /f
        echo theirs>>C:\Shop\app.ini
        echo orders>C:\Shop\data\orders.txt
        "#
    ));
    let back = version(
        &wine,
        r#"
        Registry renamed { key = 'hklm:\software\shop', name = "RESPELT", dword = 1, if_missing = "pass" }
        File renamed_file { path = 'c:/shop/RESPELT.TXT', content = "a" }
        "#,
    )
    .replacing(next);
    back.apply()
        .has("base=compliant renamed=compliant renamed_file=compliant (removed)=corrected")
        .says("(Registry changed); it stays, because it has been changed since")
        .says("(Registry in_use); it stays, because the key is in use")
        .says("(Registry shared); it stays, because another assignment of Case wants it")
        .says("(Registry tree); it stays, because dscc cannot undo it")
        .says("(Command job); it stays, because dscc cannot undo it");
    let shop = query(&wine, r"HKLM\SOFTWARE\Shop");
    assert!(
        ["0x2", "Theirs", "Respelt"].iter().all(|it| shop.contains(it)) && !shop.contains("Ours"),
        "{shop}"
    );
    assert!(query(&wine, VARIABLES).contains("SHOP_PATH    REG_SZ    C:\\Theirs\n"));
    assert_eq!(wine.read(r"C:\Shop\app.ini"), b"a=1\r\ntheirs\r\n");
    assert_eq!(wine.read(r"C:\Shop\data\orders.txt"), b"orders\r\n");
    assert!(query(&wine, r"HKLM\SOFTWARE\Shared").contains("Both"));

    other.unassign();
    back.apply().says("undid");
    assert_ne!(wine.run(&["reg", "query", r"HKLM\SOFTWARE\Shared"]).exit, 0);
}

#[test]
fn no_secret_reaches_the_record() {
    let Some(wine) = Wine::start() else { return };
    wine.write(r"C:\Keys\token.txt", "dummy-marker-1");
    wine.root().sh(&format!("chmod 600 {}", Wine::outside(r"C:\Keys\token.txt")));
    wine.cmd(
        r#"
        reg add HKLM\SOFTWARE\Shop /v DefaultPassword /d dummy-marker-2 /f
        reg add HKLM\SOFTWARE\Shop /v Store /d "Server=db;Password=dummy-marker-3" /f
        reg add HKLM\SOFTWARE\Shop /v Licence /d dummy-marker-4 /f
        reg add HKLM\SOFTWARE\Shop /v Copy /d dummy-marker-1 /f
        "#,
    );
    let next = version(
        &wine,
        r#"
        let shop = 'HKLM\SOFTWARE\Shop'
        Registry licence { key = shop, name = "Licence", string = fact.file('C:\Keys\token.txt').content ?? "" }
        Environment door { name = "SHOP_DOOR", value = fact.file('C:\Keys\token.txt').content ?? "" }
        File token { path = 'C:\Shop\token.txt', content = secret.file('C:\Keys\token.txt') }
        Registry logon { key = shop, name = "DefaultPassword", state = "absent" }
        Registry store { key = shop, name = "Store", string = "none" }
        Registry copy { key = shop, name = "Copy", string = "none" }
        "#,
    );
    next.apply().has(
        "base=corrected licence=corrected door=corrected token=corrected logon=corrected store=corrected copy=corrected",
    );
    let state = Wine::outside(r"C:\ProgramData\dscc");
    let leaks = || {
        wine.root()
            .sh(&format!("grep -r dummy-marker {state}/undo || true; find {state}/undo -prune -perm /o=rwx"))
    };
    assert_eq!(leaks(), "");

    // Nothing in this version says that what it replaces was a secret.
    let plain = r#"Registry licence { key = 'HKLM\SOFTWARE\Shop', name = "Licence", string = "free" }"#;
    let report = version(&wine, plain).replacing(next).apply();
    report
        .has("base=compliant licence=corrected (removed)=corrected")
        .says("(Registry store); it stays")
        .says("(Environment door); it stays");
    assert_eq!(leaks(), "");
    wine.cmd(r"if exist C:\Shop exit /b 1");
}

#[test]
fn a_product_and_a_certificate_go_again_and_a_service_is_restarted() {
    let (Some(wine), Some(_)) = (Wine::start(), dscc_testkit::tool("openssl")) else { return };
    let (_, source) = make_msi(&wine, "1");
    let pem = Project::new(DSCC).sh(
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -subj /CN=shop",
    );
    let certificates =
        || query(&wine, r"HKLM\SOFTWARE\Microsoft\SystemCertificates\My").matches("Blob").count();
    let spooler = || wine.root().sh("pgrep --newest spoolsv.exe");
    wine.cmd("net start Spooler");
    let next = version(
        &wine,
        &format!(
            r#"
            Package shop {{ names = ["A Shop"], {source} }}
            Certificate own {{ store = "My", content = {pem:?} }}
            Registry queue {{ key = 'HKLM\SOFTWARE\Base', name = "Queue", dword = 1 }}
            Service spooler {{ name = "Spooler", restart_on = [queue] }}
            "#
        ),
    );
    next.apply().has("base=corrected shop=corrected own=corrected queue=corrected spooler=corrected");
    let first_spooler = spooler();
    assert_eq!(certificates(), 1);

    let by_code = version(&wine, &format!(r#"Package by_code {{ names = ["{CODE}"] }}"#)).replacing(next);
    by_code
        .apply()
        .has("base=compliant by_code=compliant (removed)=corrected")
        .says("another resource wants it");
    assert_eq!(certificates(), 0);
    assert_ne!(spooler(), first_spooler);
    assert!(query(&wine, r"HKLM\SOFTWARE\Shop").contains("Greeting"));

    version(&wine, "").replacing(by_code).apply().has("base=compliant (removed)=corrected");
    assert!(!query(&wine, r"HKLM\SOFTWARE\Shop").contains("Greeting"));
}

#[test]
fn an_upgrade_under_another_name_is_not_uninstalled() {
    let Some(wine) = Wine::start() else { return };
    make_msi(&wine, "1");
    wine.cmd(r#"msiexec /i "C:\Setup Files\1.msi" /qn ALLUSERS=1"#);
    for (minor, code) in [("2", CODE), ("3", "{6D1C4B52-0F3A-4E57-9B1D-7A2E5C8F0004}")] {
        let name = format!("A Shop 1.{minor}");
        let (_, source) = make_release(&wine, minor, &name, code);
        let next = version(&wine, &format!(r#"Package shop {{ names = ["{name}"], {source} }}"#));
        next.apply().says("shop (corrected)");
        let back = version(&wine, "").replacing(next);
        back.apply().says(&format!("the version of package {name} (Package shop); it stays"));
        assert!(query(&wine, r"HKLM\SOFTWARE\Shop").contains("Greeting"));
        back.unassign();
    }
}

#[test]
fn drift_does_not_come_back_whatever_the_spelling() {
    let Some(wine) = Wine::start() else { return };
    wine.cmd(&format!(
        r#"
        reg add HKLM\SOFTWARE\Shop /v Port /t REG_DWORD /d 80 /f
        reg add HKLM\SOFTWARE\Shop\Run /v First /d a /f
        reg add HKLM\SOFTWARE\Shop\Run /v Second /d b /f
        reg add "{VARIABLES}" /v SHOP_PATH /d "C:\Old;C:\One;C:\Old;C:\Gone;C:\Two" /f
        "#
    ));
    let before = snapshot_of_keys(&wine, &[r"HKLM\SOFTWARE\Shop"]);
    let with = |port: &str, allowed: &str| {
        let resources = format!(
            r#"
            Registry port {{ key = 'HKLM\SOFTWARE\Shop', name = "{port}", dword = 443 }}
            Registry only {{ key = 'HKLM\SOFTWARE\Shop\Run', only_names = [{allowed}] }}
            Environment list {{ name = "SHOP_PATH", excludes = ['C:\Old', 'C:\Gone'] }}
            "#
        );
        version(&wine, &resources)
    };
    let first = with("Port", r#""Second""#);
    first.apply();
    let second = with("PORT", "").replacing(first);
    second.apply().says("only (corrected)");
    wine.cmd(
        r"
        reg add HKLM\SOFTWARE\Shop /v Port /t REG_DWORD /d 1 /f
        reg add HKLM\SOFTWARE\Shop\Run /v Intruder /d c /f
        ",
    );
    second.apply().has("base=compliant port=corrected only=corrected list=compliant");

    let back = version(&wine, "").replacing(second);
    back.apply().has("base=compliant (removed)=corrected");
    assert_eq!(snapshot_of_keys(&wine, &[r"HKLM\SOFTWARE\Shop"]), before);
    assert!(query(&wine, VARIABLES).contains("REG_SZ    C:\\Old;C:\\One;C:\\Gone;C:\\Two\n"));
    back.audit().has("base=compliant");
}

#[test]
fn a_resource_that_turns_to_something_else_has_left_the_first() {
    let Some(wine) = Wine::start() else { return };
    wine.write(r"C:\Keys\token.txt", "dummy-marker");
    wine.root().sh(&format!("chmod 600 {}", Wine::outside(r"C:\Keys\token.txt")));
    wine.cmd(r"reg add HKLM\SOFTWARE\Old\A /v Leaf /d green /f");
    let with = |name: &str, place: &str| {
        let resources = format!(
            r#"
            Registry tree {{ key = 'HKLM\SOFTWARE\Old\{name}', state = "absent" }}
            Registry licence {{
              key = 'HKLM\SOFTWARE\Base', name = "{name}", string = fact.file('C:\Keys\token.txt').content ?? ""
            }}
            {place}
            "#
        );
        version(&wine, &resources)
    };
    let first = with("A", r"Directory place { path = 'C:\Shop\Place' }");
    first.apply().has("base=corrected tree=corrected licence=corrected place=corrected");
    let second = with("B", r#"File place { path = 'C:\SHOP\place', content = "a" }"#).replacing(first);
    second
        .apply()
        .says(r"the deletion of HKLM\SOFTWARE\Old\A (Registry tree); it stays")
        .says("(Registry licence); it stays")
        .says("place (corrected)");
    second.audit().has("base=compliant tree=compliant licence=compliant place=compliant");
}

#[test]
fn a_kill_in_an_apply_and_another_in_its_undoing_lose_nothing() {
    let Some(wine) = Wine::start() else { return };
    wine.write(r"C:\Shop\0.txt", "old\r\n");
    wine.cmd(r"reg add HKLM\SOFTWARE\Shop /v 0 /d old /f");
    let before = snapshot(&wine, &[r"HKLM\SOFTWARE\Shop"]);
    let pair = |number| {
        format!(
            r#"File file{number} {{ path = 'C:\Shop\{number}.txt', content = "new" }}
            Registry value{number} {{ key = 'HKLM\SOFTWARE\Shop', name = "{number}", string = "new" }}"#
        )
    };
    let file = |number: u32| Wine::outside(&format!(r"C:\Shop\{number}.txt"));
    let next = version(&wine, &text::join((0..49).map(pair), "\n"));
    next.apply_until(&format!("test -e {}", file(30)));
    wine.root().sh(&format!("test ! -e {}", file(48)));

    let back = version(&wine, "").replacing(next);
    back.apply_until(&format!("test ! -e {}", file(25)));
    wine.root().sh(&format!("test -e {}", file(1)));
    back.apply().has("base=compliant (removed)=corrected");
    assert_eq!(snapshot(&wine, &[r"HKLM\SOFTWARE\Shop"]), before);
    back.audit().has("base=compliant");
}
