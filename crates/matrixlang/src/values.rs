//! What goes into a run and what comes out, by name.

use crate::Data;
use ir::{Element, Style, Type};
use runtime::Array;
use std::io::{self, Write};
use std::ops::Index;
use std::sync::Arc;

/// Data for inputs, and values for dimensions that no data gives.
#[derive(Clone, Debug, Default)]
pub struct Inputs<'a> {
    pub(crate) data: Vec<(String, Data<'a>)>,
    pub(crate) sizes: Vec<(String, usize)>,
}

impl<'a> Inputs<'a> {
    pub fn new() -> Inputs<'a> {
        Inputs::default()
    }

    #[must_use]
    pub fn with(mut self, name: &str, data: Data<'a>) -> Inputs<'a> {
        self.set(name, data);
        self
    }

    /// Replaces any earlier data of that name.
    pub fn set(&mut self, name: &str, data: Data<'a>) {
        match self.data.iter_mut().find(|(known, _)| known == name) {
            Some((_, slot)) => *slot = data,
            None => self.data.push((name.to_owned(), data)),
        }
    }

    /// Binds a dimension. Data that has the dimension must agree.
    pub fn set_size(&mut self, name: &str, size: usize) {
        self.sizes.retain(|(known, _)| known != name);
        self.sizes.push((name.to_owned(), size));
    }

    pub fn get(&self, name: &str) -> Option<&Data<'a>> {
        self.data.iter().find(|(known, _)| known == name).map(|(_, data)| data)
    }
}

/// What the outputs of every run of one executable share.
#[derive(Debug)]
pub(crate) struct Signature {
    pub outputs: Vec<(ir::Output, Type)>,
    pub strings: Vec<String>,
}

/// The results of a run, in the order of their declarations. Indexing takes a name.
#[derive(Clone, Debug)]
pub struct Outputs {
    pub(crate) signature: Arc<Signature>,
    pub(crate) arrays: Vec<Array>,
}

#[derive(Clone, Copy, Debug)]
pub struct Output<'a> {
    pub name: &'a str,
    pub ty: &'a Type,
    /// Row-major. A `bool` is 0 or 1.
    pub array: &'a Array,
    strings: &'a [String],
}

impl Outputs {
    pub fn iter(&self) -> impl Iterator<Item = Output<'_>> {
        let strings = &self.signature.strings;
        let pairs = self.signature.outputs.iter().zip(&self.arrays);
        pairs.map(|((output, ty), array)| Output { name: &output.name, ty, array, strings })
    }

    pub fn get(&self, name: &str) -> Option<Output<'_>> {
        self.iter().find(|output| output.name == name)
    }
}

impl Index<&str> for Outputs {
    type Output = Array;

    fn index(&self, name: &str) -> &Array {
        self.get(name).unwrap_or_else(|| panic!("the program has no output named '{name}'")).array
    }
}

impl<'a> Output<'a> {
    /// The value of a `string`.
    pub fn text(&self) -> Option<&'a str> {
        (self.ty.element == Element::String).then(|| &*self.strings[self.array.elements::<i64>()[0] as usize])
    }

    /// Writes the name and the value as `print` would.
    pub fn print(&self, out: &mut dyn Write) -> io::Result<()> {
        write!(out, "{} = ", self.name)?;
        ir::write_value(out, self.ty, Style::Table, self.array, self.strings)?;
        writeln!(out)
    }
}
