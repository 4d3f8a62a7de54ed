//! The IR as three-address code, for people to read.

use crate::ops::{Indexing, Linear, Primitive, Subscript};
use crate::{Exit, ExitKind, Function, Instr, Op, Piece, Program, Region, Style, Value, write_value};
use runtime::linalg::Accumulate;
use rustc_hash::FxHashMap;
use std::fmt::{self, Write};

impl fmt::Display for Program {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        for (id, function) in &self.functions {
            let mut listing = Listing { program: self, function, names: &function.display_names(), out };
            if id == Program::MAIN {
                listing.body(&function.region, 0)?;
                for (output, &value) in self.outputs.iter().zip(&function.region.exit.values) {
                    writeln!(listing.out, "output {} = {}", output.name, listing.names[&value])?;
                }
            } else {
                writeln!(
                    listing.out,
                    "\nfunction {}({}):",
                    self.function_label(id),
                    listing.list(&function.region.params)
                )?;
                listing.region(&function.region, 1)?;
            }
        }
        Ok(())
    }
}

impl Program {
    /// The right-hand side of an instruction's line, given a name for each value.
    pub fn expression(&self, function: &Function, names: &FxHashMap<Value, String>, instr: &Instr) -> String {
        Listing { program: self, function, names, out: &mut String::new() }.expression(instr)
    }

    /// Unique, although one source function can have several specializations.
    pub fn function_label(&self, id: crate::FunctionId) -> String {
        format!("{}.{}", self.functions[id].name, id.as_u32())
    }
}

impl Exit {
    /// A listing leaves out a `yield` of nothing.
    pub fn keyword(&self) -> Option<String> {
        Some(match self.kind {
            ExitKind::Yield if self.values.is_empty() => return None,
            ExitKind::Yield => "yield".into(),
            ExitKind::Break(0) => "break".into(),
            ExitKind::Continue(0) => "continue".into(),
            ExitKind::Break(loops) => format!("break[{loops}]"),
            ExitKind::Continue(loops) => format!("continue[{loops}]"),
            ExitKind::Return => "return".into(),
        })
    }
}

impl Function {
    /// The type of one of an instruction's results. Factors show the size of their matrix, not of their storage.
    pub fn shown_type(&self, instr: &Instr, result: Value) -> String {
        match instr.op {
            Op::Linear(Linear::Factor(_)) => format!("factors of {}", self.values[instr.args[0]]),
            _ => self.values[result].to_string(),
        }
    }

    /// A distinct name for each value: its source name, `x.2` for later ones, or `t1`, `t2`, ...
    pub fn display_names(&self) -> FxHashMap<Value, String> {
        let mut values = self.region.params.clone();
        self.region.walk(&mut |instr| {
            values.extend(instr.regions.iter().flat_map(|region| &region.params).chain(&instr.results));
        });
        let mut versions: FxHashMap<&str, usize> =
            values.iter().filter_map(|&value| Some((&**self.values.name(value)?, 0))).collect();
        let mut temporaries = 0;
        let mut name_of = |value: Value| match self.values.name(value) {
            Some(name) => match versions.entry(name).and_modify(|version| *version += 1).or_default() {
                1 => name.to_string(),
                version => format!("{name}.{version}"),
            },
            None => loop {
                temporaries += 1;
                let name = format!("t{temporaries}");
                if !versions.contains_key(&*name) {
                    break name;
                }
            },
        };
        values.into_iter().map(|value| (value, name_of(value))).collect()
    }
}

struct Listing<'a> {
    program: &'a Program,
    function: &'a Function,
    names: &'a FxHashMap<Value, String>,
    out: &'a mut dyn Write,
}

impl Listing<'_> {
    fn list(&self, values: &[Value]) -> String {
        values.iter().map(|value| self.names[value].as_str()).collect::<Vec<_>>().join(", ")
    }

    fn body(&mut self, region: &Region, depth: usize) -> fmt::Result {
        region.body.iter().try_for_each(|instr| self.instr(instr, depth))
    }

    fn region(&mut self, region: &Region, depth: usize) -> fmt::Result {
        self.body(region, depth)?;
        let Some(exit) = region.exit.keyword() else { return Ok(()) };
        let line = format!("{}{exit} {}", "    ".repeat(depth), self.list(&region.exit.values));
        writeln!(self.out, "{}", line.trim_end())
    }

    fn instr(&mut self, instr: &Instr, depth: usize) -> fmt::Result {
        let indent = "    ".repeat(depth);
        let target = if instr.results.is_empty() {
            String::new()
        } else {
            format!("{} = ", self.list(&instr.results))
        };
        let line = format!("{indent}{target}{}", self.expression(instr));
        match instr.results[..] {
            [result] if instr.regions.is_empty() => {
                writeln!(self.out, "{line:<44} : {}", self.function.shown_type(instr, result))?
            }
            _ => writeln!(self.out, "{line}{}", if instr.regions.is_empty() { "" } else { ":" })?,
        }
        for (position, region) in instr.regions.iter().enumerate() {
            if position > 0 {
                writeln!(self.out, "{indent}else:")?;
            }
            self.region(region, depth + 1)?;
        }
        Ok(())
    }

    fn expression(&self, instr: &Instr) -> String {
        let arg = |position: usize| &self.names[&instr.args[position]];
        let marked = |position: usize, transposed: bool| {
            format!("{}{}", arg(position), if transposed { "'" } else { "" })
        };
        let all = self.list(&instr.args);
        let carried = |skipped_params: usize, skipped_args: usize| -> String {
            let pairs = instr.regions[0].params[skipped_params..].iter().zip(&instr.args[skipped_args..]);
            pairs.map(|(param, start)| format!(", {} = {}", self.names[param], self.names[start])).collect()
        };
        match &instr.op {
            Op::Constant(array) if array.len() <= 36 => {
                let (ty, mut text) = (&self.function.values[instr.result()], Vec::new());
                _ = write_value(&mut text, ty, Style::Inline, array, &self.program.strings);
                String::from_utf8_lossy(&text).escape_debug().to_string()
            }
            Op::Constant(_) => "{...}".into(),
            Op::Size(dim) => format!("size({dim})"),
            Op::Input(position) => format!("input {}", self.program.inputs[*position].name),
            Op::Copy => all,
            Op::Map(Primitive::Negate) => format!("-{all}"),
            Op::Map(primitive) if let Some(symbol) = self.operator(instr, *primitive) => {
                format!("{} {symbol} {}", arg(0), arg(1))
            }
            Op::Compare(comparison) => format!("{} {comparison} {}", arg(0), arg(1)),
            Op::Linear(Linear::Product(product)) => {
                let addend = product.addend().map_or(String::new(), |addend| {
                    format!(
                        "{} {} ",
                        arg(addend),
                        if product.form.accumulate == Accumulate::Add { '+' } else { '-' }
                    )
                });
                let weights = if product.weighted { format!("diag({}) * ", arg(2)) } else { String::new() };
                let text = format!(
                    "{addend}{} * {weights}{}",
                    marked(0, product.transposed[0]),
                    marked(1, product.transposed[1])
                );
                if product.form.symmetric { format!("symmetric({text})") } else { text }
            }
            Op::Linear(Linear::Exact(product)) => {
                let [left, right] = [0, 1].map(|side| marked(side, product.transposed[side]));
                let text = format!("{}({left}, {right})", instr.op.name());
                if product.symmetric { format!("symmetric({text})") } else { text }
            }
            Op::Linear(Linear::Substitute(solve)) if solve.transposed => {
                format!("{}({}, {}')'", instr.op.name(), arg(0), arg(1))
            }
            Op::Index(Indexing::Read(subscripts)) => self.subscripted(instr, subscripts),
            Op::Index(Indexing::Update(subscripts)) => {
                format!("{} := {}", self.subscripted(instr, subscripts), arg(instr.args.len() - 1))
            }
            Op::Reduce(reduce) if let Some(axis) = reduce.axis => {
                format!("{}({all}, {axis})", instr.op.name())
            }
            Op::Print(format) => match format.0.first() {
                Some(Piece::Text(label)) => format!("print {:?} {all}", label.trim_end_matches(" = ")),
                _ => format!("print {all}"),
            },
            Op::If => format!("if {all}"),
            Op::Calculus(op) if op.is_derivative() => {
                format!("{}({all}) in {}", instr.op.name(), self.list(&instr.regions[0].params))
            }
            Op::Recording => "recording".into(),
            Op::For => format!(
                "for {} in {}..{}{}",
                self.names[&instr.regions[0].params[0]],
                arg(0),
                arg(1),
                carried(1, 2)
            ),
            Op::Loop => format!("loop{}", carried(0, 0).replacen(',', "", 1)),
            Op::Build => format!(
                "build {} at {}",
                self.function.values[instr.result()],
                self.list(&instr.regions[0].params)
            ),
            Op::Call(id) => format!("{}({all})", self.program.function_label(*id)),
            Op::Closure(id) => format!("closure {}({all})", self.program.function_label(*id)),
            op => format!("{}({all})", op.name()),
        }
    }

    fn operator(&self, instr: &Instr, primitive: Primitive) -> Option<&'static str> {
        let is_scalar = self.function.values[instr.result()].is_scalar();
        Some(match primitive {
            Primitive::Add => "+",
            Primitive::Subtract => "-",
            Primitive::Scale => "*",
            Primitive::Multiply => {
                if is_scalar {
                    "*"
                } else {
                    ".*"
                }
            }
            Primitive::Divide => {
                if is_scalar {
                    "/"
                } else {
                    "./"
                }
            }
            Primitive::Power => {
                if is_scalar {
                    "^"
                } else {
                    ".^"
                }
            }
            _ => return None,
        })
    }

    fn subscripted(&self, instr: &Instr, subscripts: &[Subscript]) -> String {
        let mut names = instr.args.iter().map(|arg| self.names[arg].as_str());
        let mut next = || names.next().unwrap_or_default();
        let base = next();
        let subscripts = subscripts.iter().map(|subscript| match subscript {
            Subscript::All => ":".into(),
            Subscript::At => next().to_string(),
            Subscript::Slice => format!("{}..", next()),
        });
        format!("{base}[{}]", subscripts.collect::<Vec<_>>().join(", "))
    }
}
