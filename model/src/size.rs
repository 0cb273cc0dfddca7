//! How large a value is once written out, which sharing can make far more than the memory that it takes.

use crate::{EvalError, Value, limits};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Size {
    /// Items of lists and maps, at any depth.
    pub items: usize,
    pub maps: usize,
    pub bytes: usize,
    /// Zero for a scalar.
    pub depth: usize,
    /// Whether it holds a [`Value::Unreadable`].
    pub has_unreadable: bool,
}

impl Size {
    /// Gives up as soon as a limit is passed, so it is quick whatever the value.
    pub fn of(value: &Value) -> Result<Self, EvalError> {
        let mut size = Self::default();
        size.add(value, 0).map(|()| size)
    }

    fn add(&mut self, value: &Value, depth: usize) -> Result<(), EvalError> {
        match value {
            Value::List(items) => {
                self.enter(items.len(), depth)?;
                items.iter().try_for_each(|item| self.add(item, depth + 1))
            }
            Value::Map(entries) => {
                self.maps += 1;
                self.enter(entries.len(), depth)?;
                entries.iter().try_for_each(|(key, item)| {
                    self.bytes += key.len();
                    self.add(item, depth + 1)
                })
            }
            Value::Unreadable(_) => {
                self.has_unreadable = true;
                Ok(())
            }
            scalar => {
                self.bytes += scalar.as_bytes().map_or(0, <[u8]>::len);
                EvalError::check(self.bytes, limits::VALUE_BYTES, "bytes in a value")
            }
        }
    }

    fn enter(&mut self, items: usize, depth: usize) -> Result<(), EvalError> {
        self.items += items;
        self.depth = self.depth.max(depth + 1);
        EvalError::check_items(self.items)?;
        EvalError::check(self.depth, limits::DEPTH, "levels in a value")
    }

    /// The steps that making such a value counts for. A step stands for about 16 bytes of memory.
    pub fn steps_to_make(self) -> usize {
        2 * self.items + 32 * self.maps + self.bytes / 16
    }

    pub fn steps_to_read(self) -> usize {
        self.items / 8 + self.bytes / 128
    }
}
