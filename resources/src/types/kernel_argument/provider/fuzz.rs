//! A corrected command line needs no second correction, and keeps its other arguments.

use std::collections::HashMap;

use super::super::Desired;
use super::defaults::assignments;
use super::menu::Menu;
use super::wish::Wish;
use super::words::{self, Syntax};
use crate::fuzz::with_instance;
use crate::prelude::provider::Machine;

pub fn grub(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    Menu::parse(&Machine::default(), "/nonexistent/grub.cfg".into(), &text).unwrap();
    assert!(assignments(&text).iter().all(|(_, span, _)| text.get(span.clone()).is_some()));
    for (property, value) in [("value", "1"), ("value", "a b"), ("state", "absent")] {
        with_instance("KernelArgument", &[("name", "audit".into()), (property, value.into())], |instance| {
            let desired = Desired::of(instance).unwrap();
            text.lines().for_each(|line| correct(&Wish::of(&desired), line));
        });
    }
}

fn correct(wish: &Wish, line: &str) {
    let others = |line: &str| {
        let mut words = words::expand(line, &HashMap::new());
        words.retain(|word| words::name_and_value(word).0 != wish.name);
        words
    };
    let corrected = wish.correct(line, Syntax::Grub).unwrap();
    assert_eq!(wish.correct(&corrected, Syntax::Grub).unwrap(), corrected);
    assert_eq!(others(&corrected), others(line), "{line:?} became {corrected:?}");
    wish.append(&wish.correct(line, Syntax::InShell).unwrap(), Syntax::InShell);
}
