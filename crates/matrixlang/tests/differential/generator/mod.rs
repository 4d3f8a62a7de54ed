//! Well-typed random programs, made by filling in the forms of `templates`.

mod algebra;
mod sizes;
mod statements;
mod stencils;
mod templates;

use reference::SplitMix;
use std::collections::HashMap;
use templates::Forms;

pub use sizes::Scale;

/// What an expression is sure to be. The structured matrices are all well conditioned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Any,
    /// `E`: an input that nothing assigns, so every engine sees the same bits. No element is beyond 1.
    Exact,
    /// `W`
    Row,
    /// `R`: invertible.
    Regular,
    /// `P`
    Spd,
    /// `S`
    Symmetric,
    /// `L`
    Lower,
    /// `U`
    Upper,
    /// `D`: with positive entries.
    Diagonal,
    /// `Q`
    Orthogonal,
    /// `I`
    Int,
    /// `X`: an `int` below its size.
    Index,
    /// `G`: as many indices as its first size, each below the second.
    Gather,
    /// `T`
    Truth,
}

use Class::*;

const LETTERS: &str = "EWRPSLUDQIXGT";
const LETTERED: [Class; 13] =
    [Exact, Row, Regular, Spd, Symmetric, Lower, Upper, Diagonal, Orthogonal, Int, Index, Gather, Truth];
const STRUCTURED: [Class; 7] = [Regular, Spd, Symmetric, Lower, Upper, Diagonal, Orthogonal];

const SIZED_INTEGERS: [&str; 8] = ["i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64"];
/// The longest array that a formula of `build` computes with, rather than just reads.
const LONGEST_IN_FORMULA: usize = 5;
const MOST_ELEMENTS: usize = 200_000;

#[derive(Clone, Debug, PartialEq)]
struct Type {
    class: Class,
    sizes: Vec<usize>,
}

impl Type {
    /// Those of the array.
    fn dims(&self) -> Vec<usize> {
        match self.class {
            Index => Vec::new(),
            Gather => vec![self.sizes[0]],
            class if STRUCTURED.contains(&class) => vec![self.sizes[0]; 2],
            _ => self.sizes.clone(),
        }
    }
}

#[derive(Clone)]
struct Variable {
    name: String,
    ty: Type,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Role {
    #[default]
    Block,
    Loop,
    Function,
    /// A function that `build` calls for each element.
    Formula,
    /// A function whose derivative is taken.
    Differentiated,
}

impl Role {
    /// That of the block which a line of a form opens.
    fn opened_by(line: &str) -> Role {
        match line.split([' ', '(']).collect::<Vec<_>>()[..] {
            ["for" | "while", ..] => Role::Loop,
            ["fn", "#formula", ..] => Role::Formula,
            ["fn", "#smooth", ..] => Role::Differentiated,
            ["fn", ..] => Role::Function,
            _ => Role::Block,
        }
    }
}

#[derive(Default)]
struct Scope {
    variables: Vec<Variable>,
    role: Role,
}

/// One use of a form.
struct Filling {
    target: Type,
    name: String,
    depth: usize,
    integer: &'static str,
    sizes: HashMap<char, usize>,
    repeated: HashMap<String, String>,
    declared: Vec<Variable>,
}

struct Generator<'a> {
    random: &'a mut SplitMix,
    /// Ascending.
    sizes: Vec<usize>,
    real: &'static str,
    /// The percentage of leaves that are constants.
    constants: usize,
    /// The percentage of real expressions that must be products, solves and their sums.
    algebra: usize,
    names: usize,
    /// The declarations of the inputs, and their variables.
    inputs: Vec<String>,
    given: Vec<Variable>,
    scopes: Vec<Scope>,
}

/// A statement or a brace to a line, with the inputs first.
pub fn program(random: &mut SplitMix, scale: Scale) -> String {
    let sizes = scale.sizes(random);
    if scale == Scale::Grid {
        return stencils::program(random, sizes[0], sizes[1]);
    }
    let mut it = Generator {
        sizes,
        real: random.pick(&["f64", "f64", "f32"]),
        constants: random.pick(&[0, 5, 15, 50]),
        algebra: random.pick(&[0, 0, 0, 60, 100]),
        random,
        names: 0,
        inputs: vec![],
        given: vec![],
        scopes: vec![Scope::default()],
    };
    let mut lines: Vec<String> = (0..1 + it.random.below(4)).map(|_| it.statement()).collect();
    // Small arrays are held in registers only in loops.
    let rows = if scale == Scale::Tall { 70 } else { 3 };
    for (percent, forms) in [
        (rows, statements::ROWS),
        (25, statements::LOOPS),
        (25, statements::BUILDS),
        (if scale == Scale::Small { 2 } else { 30 }, statements::SWEEPS),
        (15, statements::ENDINGS),
    ] {
        if it.random.chance(percent) {
            lines.extend((0..8).find_map(|_| it.attempt(Some(forms))));
        }
    }
    for Variable { name, .. } in it.scopes[0].variables.clone() {
        if it.random.chance(85) {
            lines.push(format!("output {name};"));
        }
    }
    format!("{}\n{}\n{}\n", templates::PRELUDE, it.inputs.join("\n"), lines.join("\n"))
}

/// No size may be written as 0, so an empty input names it.
fn spelled(size: usize) -> String {
    if size == 0 { "z".into() } else { size.to_string() }
}

fn listed(sizes: &[usize]) -> String {
    sizes.iter().map(|&size| spelled(size)).collect::<Vec<_>>().join(", ")
}

impl Generator<'_> {
    fn pick_any<T: Clone>(&mut self, among: &[T]) -> Option<T> {
        (!among.is_empty()).then(|| self.random.pick(among))
    }

    fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    fn depth_of(&self, role: Role) -> usize {
        self.scopes.iter().filter(|scope| scope.role == role).count()
    }

    fn random_type(&mut self) -> Type {
        if self.depth_of(Role::Formula) > 0 {
            let (class, rank) =
                self.random.pick(&[(Any, 0), (Any, 0), (Any, 0), (Any, 0), (Int, 0), (Any, 1)]);
            return Type { class, sizes: vec![self.sizes[0].min(LONGEST_IN_FORMULA); rank] };
        }
        let (class, rank) = match self.random.below(20) {
            0..13 => (Any, self.random.pick(&[0, 0, 1, 1, 1, 1, 2, 2, 2, 2, 2, 3])),
            13..15 => (Int, self.random.below(3)),
            15 => (Row, 1),
            _ => (self.random.pick(&STRUCTURED), 1),
        };
        Type { class, sizes: (0..rank).map(|_| self.random.pick(&self.sizes)).collect() }
    }

    /// The scopes of the innermost function, whose variables can be assigned.
    fn own_scopes(&self) -> &[Scope] {
        let is_function = |scope: &Scope| !matches!(scope.role, Role::Block | Role::Loop);
        &self.scopes[self.scopes.iter().rposition(is_function).unwrap_or(0)..]
    }

    fn statement(&mut self) -> String {
        std::iter::repeat_with(|| self.attempt(None)).flatten().next().expect("they never end")
    }

    /// `None`, and no trace, if the form that is drawn does not suit the sizes.
    fn attempt(&mut self, forms: Option<Forms>) -> Option<String> {
        let (outer, inputs) = (self.scopes.len(), self.inputs.len());
        let declared = self.scopes[outer - 1].variables.len();
        let text = self.try_statement(forms);
        if text.is_none() {
            self.scopes.truncate(outer);
            self.scopes[outer - 1].variables.truncate(declared);
            self.inputs.truncate(inputs);
            self.given.truncate(inputs);
        }
        text
    }

    fn try_statement(&mut self, forms: Option<Forms>) -> Option<String> {
        let (may_nest, is_top) = (self.scopes.len() < 4, self.scopes.len() == 1);
        let (mut name, mut ty) = (self.name("v"), self.random_type());
        let is_free = may_nest && ty.class == Any;
        let in_formula = self.depth_of(Role::Formula) > 0;
        let forms: Forms = match self.random.below(if is_top { 70 } else { 130 }) {
            _ if forms.is_some() => forms?,
            0..27 => &statements::DEFINITIONS[..1],
            27..30 if may_nest && !in_formula => statements::BUILDS,
            30..35 if is_free && self.depth_of(Role::Differentiated) < 2 => statements::DERIVATIVES,
            35..40 if may_nest => statements::DEFINITIONS,
            40..46 if is_free => statements::FREE_DEFINITIONS,
            46..60 if may_nest => statements::CONTROL,
            60..62 if !in_formula => statements::EXTREMES,
            62 if self.random.chance(30) => statements::FAILURES,
            70..78 if self.own_scopes().iter().any(|scope| scope.role == Role::Loop) => statements::JUMPS,
            63..70 | 78.. => {
                let own = self.own_scopes().iter().flat_map(|scope| scope.variables.clone());
                let own: Vec<_> = own.filter(|it| !it.name.ends_with('i')).collect();
                Variable { name, ty } = self.pick_any(&own)?;
                if ty.class == Any && self.random.chance(75) {
                    statements::updates(ty.sizes.len())
                } else {
                    &["# = @_;"]
                }
            }
            _ => return None,
        };
        let (form, depth) = (self.random.pick(forms), self.random.pick(&[1, 1, 2, 2, 3]));
        let mut filling = self.filling(ty, depth);
        let stem = self.name("v");
        filling.name = name;
        let mut lines = Vec::new();
        for line in form.lines() {
            if line == "%" {
                lines.extend((0..1 + self.random.below(2)).map(|_| self.statement()));
                continue;
            }
            if line.starts_with('}') {
                self.scopes.pop();
            }
            lines.push(self.fill(line, &stem, &mut filling)?);
            if line.ends_with('{') {
                self.scopes.push(Scope { variables: Vec::new(), role: Role::opened_by(line) });
            }
            self.scopes.last_mut()?.variables.append(&mut filling.declared);
        }
        Some(lines.join("\n"))
    }

    fn filling(&mut self, target: Type, depth: usize) -> Filling {
        let mut sizes: HashMap<char, usize> = "mnp".chars().zip(target.sizes.iter().copied()).collect();
        let part = self.random.below(target.sizes.first().map_or(1, |size| size + 1));
        let (k, l, biggest) =
            (self.random.pick(&self.sizes), self.random.pick(&self.sizes), self.sizes[self.sizes.len() - 1]);
        let seed = 1 + self.random.below(9999);
        sizes.extend([('k', k), ('l', l), ('h', part), ('b', biggest), ('u', 1), ('o', 2), ('s', seed)]);
        let integer = self.random.pick(&SIZED_INTEGERS);
        Filling {
            target,
            name: String::new(),
            depth,
            integer,
            sizes,
            repeated: HashMap::new(),
            declared: Vec::new(),
        }
    }

    /// `None` if the form does not suit these sizes.
    fn fill(&mut self, form: &str, stem: &str, filling: &mut Filling) -> Option<String> {
        let (mut text, mut rest) = (String::new(), form);
        while let Some(at) = rest.find(['$', '?', '@', '#', '~', '`']) {
            text += &rest[..at];
            let mark = rest.as_bytes()[at];
            rest = &rest[at + 1..];
            let word = match mark {
                b'$' | b'?' => take(&mut rest, 1),
                b'~' | b'`' => "",
                _ => take_word(&mut rest),
            };
            let size = || filling.sizes[&word.chars().next().expect("a letter")];
            match mark {
                b'$' if word == "_" => text += &listed(&filling.target.sizes),
                b'$' => text += &spelled(size()),
                b'?' if size() == 0 => return None,
                b'?' => {}
                b'~' => text += self.real,
                b'`' => text += filling.integer,
                b'@' => text += &self.operand(word, filling)?,
                _ => {
                    let name = if word.is_empty() { filling.name.clone() } else { format!("{stem}{word}") };
                    text += &name;
                    if let Some(after) = rest.strip_prefix(':') {
                        rest = after;
                        let ty = described(take_word(&mut rest), filling);
                        filling.declared.push(Variable { name, ty });
                    }
                }
            }
        }
        Some(text + rest)
    }

    fn operand(&mut self, word: &str, filling: &mut Filling) -> Option<String> {
        if let Some(known) = filling.repeated.get(word) {
            return Some(known.clone());
        }
        let description = word.trim_end_matches(char::is_numeric);
        let ty = described(description, filling);
        // A statement's operand has the statement's depth; those of an expression are often shallower.
        let is_statement = !filling.name.is_empty();
        let depth = if is_statement || self.random.chance(60) { filling.depth } else { 0 };
        let text = self.expression(&ty, depth)?;
        let is_real = !matches!(ty.class, Int | Index | Gather | Truth);
        let text = match text {
            _ if text.chars().all(char::is_alphanumeric) => text,
            // Literals alone would settle on f64.
            _ if is_real && self.real == "f32" => format!("f32({text})"),
            _ => format!("({text})"),
        };
        if description != word {
            filling.repeated.insert(word.into(), text.clone());
        }
        Some(text)
    }

    fn expression(&mut self, ty: &Type, depth: usize) -> Option<String> {
        let elements: usize = ty.dims().iter().product();
        let is_empty_range = matches!(ty.class, Index | Gather) && ty.sizes.last() == Some(&0);
        if is_empty_range || elements > MOST_ELEMENTS {
            return None;
        }
        let in_formula = self.depth_of(Role::Formula) > 0;
        let is_only_read = in_formula && elements > LONGEST_IN_FORMULA;
        let groups = match ty.class {
            _ if is_only_read => &[],
            Any if in_formula && ty.sizes.is_empty() => templates::IN_FORMULA,
            class => templates::expressions(class, ty.sizes.len()),
        };
        let is_square = ty.class == Any && matches!(ty.sizes[..], [rows, columns] if rows == columns);
        loop {
            let forms = match self.pick_any(groups).filter(|_| depth > 0) {
                Some(_) if is_square && self.random.chance(30) => algebra::SQUARES,
                Some(_) if ty.class == Any && ty.sizes.len() < 3 && self.random.chance(self.algebra) => {
                    self.random.pick(&groups[1..groups.len() - 1])
                }
                Some(forms) => forms,
                None => {
                    let leaves = templates::leaves(ty.class, ty.sizes.len());
                    let is_literal = !leaves.is_empty() && self.random.chance(self.constants);
                    if !is_literal && let Some(name) = self.variable(ty) {
                        return Some(name);
                    }
                    leaves
                }
            };
            let (form, mut filling) =
                (self.random.pick(forms), self.filling(ty.clone(), depth.saturating_sub(1)));
            let text = if form == "{}" { self.literal(&ty.sizes) } else { self.fill(form, "", &mut filling) };
            if let Some(text) = text {
                return Some(text);
            }
        }
    }

    /// Entries that are partly constant, and often zero.
    fn literal(&mut self, sizes: &[usize]) -> Option<String> {
        let Some((&count, inner)) = sizes.split_first() else {
            let constant = self.random.pick(&["0", "0", "0", "1", "0.5", "-0.25", ""]);
            return if constant.is_empty() {
                self.variable(&Type { class: Any, sizes: vec![] })
            } else {
                Some(constant.into())
            };
        };
        let entries = (0..count).map(|_| self.literal(inner));
        let entries: Vec<String> = (1..=8).contains(&count).then(|| entries.collect::<Option<_>>())??;
        Some(format!("{{{}}}", entries.join(", ")))
    }

    fn variable(&mut self, ty: &Type) -> Option<String> {
        let visible = self.scopes.iter().flat_map(|scope| &scope.variables).chain(&self.given);
        let suits = |known: &Type| match ty.class {
            _ if known == ty => true,
            Any => STRUCTURED.contains(&known.class) && ty.sizes == [known.sizes[0]; 2],
            Int => known.class == Index && ty.sizes.is_empty(),
            Regular => STRUCTURED.contains(&known.class) && ty.sizes == known.sizes,
            _ => false,
        };
        let mut names: Vec<String> = visible.filter(|it| suits(&it.ty)).map(|it| it.name.clone()).collect();
        if self.random.chance(60) && names.iter().any(|name| name.starts_with('v')) {
            names.retain(|name| name.starts_with('v'));
        }
        match self.pick_any(&names) {
            Some(name) if self.random.chance(75) => Some(name),
            _ if matches!(ty.class, Row | Truth) => None,
            _ => self.input(ty),
        }
    }

    fn input(&mut self, ty: &Type) -> Option<String> {
        let sizes = ty.dims();
        let (value, facts) = templates::input(ty.class, sizes.len());
        let (name, facts, mut filling) =
            (self.name("in"), self.random.pick(facts), self.filling(ty.clone(), 0));
        let value = self.fill(value, "", &mut filling)?;
        let element = if matches!(ty.class, Int | Index | Gather) { "int" } else { self.real };
        let head = match sizes.len() {
            0 if element == "int" => format!("int {name}"),
            0 => format!("scalar<{element}> {name}"),
            rank => {
                format!("{}<{element}> {name}[{}]", ["vector", "matrix", "tensor"][rank - 1], listed(&sizes))
            }
        };
        self.inputs.push(format!("input {head}{facts} = {element}({value});"));
        self.given.push(Variable { name: name.clone(), ty: ty.clone() });
        Some(name)
    }
}

fn take<'a>(rest: &mut &'a str, length: usize) -> &'a str {
    let word;
    (word, *rest) = rest.split_at(length);
    word
}

fn take_word<'a>(rest: &mut &'a str) -> &'a str {
    take(rest, rest.find(|letter: char| !letter.is_alphanumeric() && letter != '_').unwrap_or(rest.len()))
}

/// The type that a word such as `Rm`, `mk` or `_` stands for.
fn described(word: &str, filling: &Filling) -> Type {
    let lettered = word.chars().next().and_then(|first| LETTERS.find(first)).map(|at| LETTERED[at]);
    let letters = &word[usize::from(lettered.is_some())..];
    if letters == "_" {
        return Type { class: lettered.unwrap_or(filling.target.class), sizes: filling.target.sizes.clone() };
    }
    Type { class: lettered.unwrap_or(Any), sizes: letters.chars().map(|it| filling.sizes[&it]).collect() }
}
