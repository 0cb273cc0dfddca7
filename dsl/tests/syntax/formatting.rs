use dscc_dsl::{format, parse};
use proptest::prelude::*;

use crate::{EVERYTHING, generate, meaning};

#[test]
fn formatted_source_is_left_alone() {
    assert_eq!(format(EVERYTHING).unwrap(), EVERYTHING);
    let windows = EVERYTHING.replace('\n', "\r\n");
    assert_eq!(format(&windows).unwrap(), windows);
    assert_eq!(format("\u{feff} \n\n").unwrap(), "");
}

#[test]
fn untidy_source_gets_the_one_style() {
    let long = "a".repeat(60);
    let untidy = format!(
        "\n\nlet   a=[1,2 ,3,]//why\n\n\n\nconfiguration C\n{{\n\n\tplatform='linux',version=\"1.0.0\"\n\
         File f{{path=\"/f\",content='''\nx\n\n y\n'''}}\nif a{{File g{{path=a+\nb}}}}\nelse{{}}\n\
         Package p {{ names = ['{long}', '{long}'], state = \"present\" }}\n\n}}"
    );
    dscc_testkit::snapshots("syntax").bind(|| insta::assert_snapshot!("untidy", format(&untidy).unwrap()));
}

#[test]
fn a_file_with_errors_is_not_formatted() {
    assert_eq!(format("let a = [").unwrap_err(), parse("let a = [").errors);
}

fn comments(source: &str) -> Vec<&str> {
    parse(source).comments.iter().map(|comment| source[comment.range()].trim_end()).collect()
}

proptest! {
    #![proptest_config(dscc_testkit::seeded(300))]

    #[test]
    fn formatting_keeps_meaning_and_comments_and_settles(source in generate::source()) {
        let once = format(&source).unwrap();
        prop_assert_eq!(&format(&once).unwrap(), &once);
        prop_assert_eq!(comments(&once), comments(&source));
        prop_assert_eq!(meaning(&parse(&once).tree), meaning(&parse(&source).tree));
    }
}
