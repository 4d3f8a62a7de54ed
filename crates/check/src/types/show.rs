//! Types as each notation writes them.

use super::{Node, TypeId, Types};
use ir::{Element, Shape, Type};
use syntax::Notation;

/// A type can be exponentially longer than its program.
const MAX_LENGTH: usize = 400;

impl Types {
    pub fn show(&self, ty: TypeId, notation: Notation) -> String {
        let mut writer = Writer { types: self, notation, variables: Vec::new(), text: String::new() };
        writer.ty(ty);
        if writer.text.len() > MAX_LENGTH { writer.text + "..." } else { writer.text }
    }
}

struct Writer<'a> {
    types: &'a Types,
    notation: Notation,
    /// In order of appearance, which gives them their letters.
    variables: Vec<TypeId>,
    text: String,
}

impl Writer<'_> {
    fn write(&mut self, text: &str) {
        if self.text.len() <= MAX_LENGTH {
            self.text.push_str(text);
        }
    }

    fn ty(&mut self, ty: TypeId) {
        if self.text.len() > MAX_LENGTH {
            return;
        }
        let types = self.types;
        match types.node(ty) {
            Node::Variable => self.variable(types.find(ty)),
            Node::Element(_) | Node::ElementVariable(_) => self.array(ty, &Shape::scalar()),
            Node::Array(element, shape) => self.array(*element, shape),
            Node::Bool => self.write("bool"),
            Node::String => self.write("string"),
            Node::Size(dim) => self.write(&format!("const {}", types.size(dim))),
            Node::Tuple(parts) => self.list(parts),
            Node::Function(parameters, result) => {
                match parameters[..] {
                    _ if self.notation == Notation::MatrixLang => {
                        self.write("fn");
                        self.list(parameters);
                    }
                    [only] if !matches!(types.node(only), Node::Function(..)) => self.ty(only),
                    _ => self.list(parameters),
                }
                self.write(" -> ");
                self.ty(*result);
            }
            Node::Link(_) | Node::Error => self.write("?"),
        }
    }

    fn list(&mut self, parts: &[TypeId]) {
        self.write("(");
        for (position, &part) in parts.iter().enumerate() {
            self.write(if position > 0 { ", " } else { "" });
            self.ty(part);
        }
        self.write(")");
    }

    fn variable(&mut self, variable: TypeId) {
        let position = self.variables.iter().position(|&seen| seen == variable).unwrap_or_else(|| {
            self.variables.push(variable);
            self.variables.len() - 1
        });
        let (letter, round) = (char::from(b'a' + (position % 26) as u8), position / 26);
        self.write(&if round == 0 { format!("'{letter}") } else { format!("'{letter}{round}") });
    }

    fn array(&mut self, element: TypeId, shape: &Shape) {
        let ty = Type {
            element: self.types.likely_element(element),
            shape: shape.map(|dim| self.types.size(dim)),
        };
        let element = if ty.element == Element::Int { "int" } else { "float" };
        match self.notation {
            Notation::MatrixLang => self.write(&ty.to_string()),
            Notation::Bagl if ty.is_scalar() => self.write(element),
            Notation::Bagl => {
                let dims: Vec<_> = ty.shape.dims.iter().map(ToString::to_string).collect();
                self.write(&format!("tensor<{element}>[{}]", dims.join(", ")));
            }
        }
    }
}
