//! The planner's account of itself: each plan as a formula, why it is allowed, and what it saves.

use super::Planner;
use super::search::Plan;
use crate::chain::{Chain, Factor, Kind};
use crate::cost::op_cost;
use crate::facts::Definiteness;
use crate::report::{Log, enclosed, unenclosed};
use ir::ops::{Arrange, Linear, Primitive, Product};
use ir::{Instr, Op, Value};
use runtime::linalg::{Accumulate, Method, ProductForm, Step, Triangle};
use rustc_hash::FxHashMap;
use std::mem::take;
use syntax::Span;

/// A step whose formula is longer than this is quoted as the text has it.
const LONGEST_FORMULA: usize = 400;

pub(super) struct Note {
    /// The note holds only if this is computed in the end.
    pub value: Option<Value>,
    pub span: Span,
    pub change: String,
    pub reasons: Vec<String>,
    pub saved: f64,
}

/// What the expression being planned has cost so far, and why it differs from the text.
#[derive(Default)]
pub(super) struct Entry {
    spent: f64,
    /// Whether the text multiplies by an inverse.
    inverts: bool,
    reasons: Vec<String>,
}

#[derive(Default)]
pub(super) struct Account<'a> {
    /// Absent in a trial, which explains nothing.
    log: Option<&'a Log<'a>>,
    entry: Entry,
    /// The written cost of each deferred operation that no note has counted yet.
    owed: FxHashMap<Value, f64>,
    formulas: FxHashMap<Value, String>,
    pub notes: Vec<Note>,
}

impl<'a> Account<'a> {
    pub fn new(log: Option<&'a Log<'a>>) -> Self {
        Account { log, ..Account::default() }
    }

    /// Starts an entry, and returns the one that it interrupts.
    pub fn open(&mut self) -> Entry {
        take(&mut self.entry)
    }

    pub fn owe(&mut self, value: Value, written: f64, outer: Entry) {
        self.owed.insert(value, written - std::mem::replace(&mut self.entry, outer).spent);
    }
}

impl Planner<'_, '_> {
    fn because(&mut self, reason: impl FnOnce(&Self) -> String) {
        if self.account.log.is_some() {
            let reason = reason(self);
            if !self.account.entry.reasons.contains(&reason) {
                self.account.entry.reasons.push(reason);
            }
        }
    }

    fn quote(&self, value: Value) -> String {
        self.account
            .log
            .map_or(String::new(), |log| log.quote(value, &self.builder.values, self.context.definitions))
    }

    /// A value on its own in a sentence.
    fn subject(&self, value: Value) -> String {
        format!("`{}`", unenclosed(&self.quote(value)))
    }

    fn operand(&self, value: Value, transposed: bool) -> String {
        let text = self
            .account
            .formulas
            .get(&value)
            .map_or_else(|| self.quote(value), |text| enclosed(text.clone()));
        match text.strip_suffix('\'') {
            Some(turned) if transposed => turned.into(),
            _ if transposed => text + "'",
            _ => text,
        }
    }

    pub(super) fn note_text(&mut self, value: Value, text: impl FnOnce() -> String) {
        if self.account.log.is_some() {
            self.account.formulas.insert(value, text());
        }
    }

    pub(super) fn note_alias(&mut self, value: Value, same: Value) {
        let text = self.operand(same, false);
        self.note_text(value, || text);
    }

    pub(super) fn note_factorization(&mut self, factorization: Value, matrix: Value) {
        let text = self.quote(matrix);
        self.note_text(factorization, || text);
    }

    pub(super) fn note_step(&mut self, op: &Op, args: &[Value], result: Value) {
        if self.account.log.is_some() {
            self.account.entry.spent +=
                op_cost(op, args, &[result], &self.builder.values, self.context.definitions);
            let formula = self.formula(op, args);
            self.note_text(result, || if formula.len() > LONGEST_FORMULA { "(...)".into() } else { formula });
        }
    }

    fn formula(&self, op: &Op, args: &[Value]) -> String {
        let plain = |at: usize| self.operand(args[at], false);
        let bare = |at: usize| unenclosed(&plain(at)).to_owned();
        let infix = |symbol: &str| format!("{} {symbol} {}", plain(0), plain(1));
        match *op {
            Op::Linear(Linear::Product(product @ Product { transposed: [left, right], .. })) => {
                let sign = if product.form.accumulate == Accumulate::Add { '+' } else { '-' };
                let addend = product.addend().map_or(String::new(), |at| format!("{} {sign} ", plain(at)));
                let weights = product.weighted.then(|| bare(2)).filter(|weights| !weights.is_empty());
                let weights = weights.map_or(String::new(), |weights| format!("diag({weights}) * "));
                format!("{addend}{} * {weights}{}", self.operand(args[0], left), self.operand(args[1], right))
            }
            Op::Linear(Linear::Substitute(solve)) => {
                let matrix = match solve.step {
                    Step::Whole | Step::WholeTransposed => {
                        self.operand(args[0], solve.step == Step::WholeTransposed)
                    }
                    Step::Forward => format!("cholesky({})", bare(0)),
                    Step::Backward => format!("cholesky({})'", bare(0)),
                };
                let formula = format!("{matrix} \\ {}", self.operand(args[1], solve.transposed));
                if solve.transposed { format!("({formula})'") } else { formula }
            }
            // The signs are all ones, unless a pivoted method takes over.
            Op::Linear(Linear::Signs) => String::new(),
            Op::Map(Primitive::Multiply) if matches!(&*plain(1), "" | "'") => bare(0),
            Op::Linear(Linear::Invert(_)) => format!("inv({})", bare(0)),
            Op::Linear(Linear::LogdetOfFactors(_)) => format!("logdet({})", bare(0)),
            Op::Linear(Linear::Power) => infix("^"),
            Op::Map(Primitive::Add) => infix("+"),
            Op::Map(Primitive::Subtract) => infix("-"),
            Op::Map(Primitive::Scale) => infix("*"),
            Op::Map(Primitive::Multiply) => infix(".*"),
            Op::Map(Primitive::Divide) => infix("./"),
            Op::Map(Primitive::Negate) => format!("-{}", plain(0)),
            Op::Arrange(Arrange::Transpose) => self.operand(args[0], true),
            Op::Arrange(Arrange::AddDiagonal) if self.builder.ty(args[1]).is_scalar() => {
                format!("{} + {} * identity({})", plain(0), plain(1), self.builder.shape(args[0]).dims[0])
            }
            Op::Arrange(Arrange::AddDiagonal) => format!("{} + diag({})", plain(0), bare(1)),
            Op::Arrange(Arrange::Diagonal | Arrange::DiagonalMatrix) => format!("diag({})", bare(0)),
            Op::Reduce(reduce) => {
                format!("sum({}{})", bare(0), reduce.axis.map_or(String::new(), |axis| format!(", {axis}")))
            }
            _ => bare(0),
        }
    }

    /// Closes the entry of `value`, which `concrete` computes.
    pub(super) fn note_plan(&mut self, value: Value, concrete: Value, span: Span, outer: Entry) {
        let entry = std::mem::replace(&mut self.account.entry, outer);
        let Some(log) = self.account.log else { return };
        let saved = self.collect_owed(value) - entry.spent;
        if !entry.reasons.is_empty() {
            let formula =
                self.account.formulas.get(&concrete).cloned().unwrap_or_else(|| self.quote(concrete));
            let change = match formula == log.sources.excerpt(span) {
                true if saved >= 1.0 => "takes a cheaper kernel".into(),
                true => "is computed as written".into(),
                false if self.context.usage.intermediate.contains(value) => {
                    format!("starts from `{formula}`")
                }
                false => format!("is computed as `{formula}`"),
            };
            self.account.notes.push(Note {
                value: Some(concrete),
                span,
                change,
                reasons: entry.reasons,
                saved,
            });
        }
        if self.builder.values.name(value).is_some() {
            self.note_factorization(concrete, value);
        }
    }

    fn collect_owed(&mut self, value: Value) -> f64 {
        let Some(own) = self.account.owed.remove(&value) else { return 0.0 };
        let node = self.context.definitions.get(value).expect("an instruction gives it");
        own + node.args.iter().map(|&arg| self.collect_owed(arg)).sum::<f64>()
    }

    pub(super) fn note_proved(&mut self, check: &Instr) {
        let (change, reasons) =
            ("needs no check of its declared structure".into(), vec!["it is proved".into()]);
        self.account.notes.push(Note { value: None, span: check.span, change, reasons, saved: 0.0 });
    }

    pub(super) fn note_chain(&mut self, chain: &Chain) {
        self.account.entry.inverts |= chain.inverts;
        if chain.has_cancelled {
            self.because(|_| "an orthogonal matrix cancels its transpose".into());
        }
    }

    /// A plain product that exists is one that the text has too, and needs no remark.
    pub(super) fn note_reused(&mut self, factors: &[Factor]) {
        if factors.iter().any(|factor| matches!(factor.kind, Kind::Inverse(_) | Kind::Half(_))) {
            self.because(|_| "a solve that it needs twice, or that is made already, is shared".into());
        }
    }

    pub(super) fn note_product(&mut self, plan: &Plan, split: [usize; 3], form: ProductForm) {
        if !plan.chain.written.contains(&split) && plan.chain.factors.len() > 2 {
            self.because(|_| {
                "products are associative, and at these sizes this order is the cheapest".into()
            });
        }
        if form.symmetric {
            self.because(|_| "a symmetric product needs only half of its entries".into());
        }
        if (form.left, form.right) != (Triangle::Full, Triangle::Full) {
            self.because(|_| "the zeros of a triangular factor are skipped".into());
        }
    }

    pub(super) fn note_method(&mut self, matrix: Value, method: Method, is_solve: bool) {
        if is_solve && self.account.entry.inverts {
            self.because(|_| "solving is cheaper and more accurate than multiplying by an inverse".into());
        }
        let structure = match (method, self.context.facts[matrix].definiteness) {
            (Method::Lu, _) if !is_solve => return,
            (Method::Lu, Definiteness::Unknown) => {
                "has no known structure, so it is factored once, by LU with pivoting"
            }
            (Method::Lu, _) => "is small, so it is factored once, in registers, by LU with pivoting",
            (Method::Lower | Method::Upper, _) => "is triangular, so it needs no factorization",
            (Method::Cholesky, _) => "is declared spd, so it is factored once, by Cholesky",
            (_, Definiteness::Definite) => {
                "is symmetric positive definite, so it is factored once, by Cholesky"
            }
            (_, Definiteness::Semidefinite) => {
                "is symmetric positive semidefinite, so it is factored once, by Cholesky (with pivoting if that fails)"
            }
            _ => "is symmetric, so it is factored once, by Cholesky (with pivoting if that fails)",
        };
        self.because(|planner| format!("{} {structure}", planner.subject(matrix)));
    }

    pub(super) fn note_diagonal(&mut self, matrix: Value) {
        self.because(|planner| {
            format!("{} is diagonal, so only its diagonal is used", planner.subject(matrix))
        });
    }

    pub(super) fn note_repeated(&mut self, base: Value, exponent: i64, start: Value, result: Value) {
        self.because(|_| format!("applying the matrix {exponent} times is cheaper than forming its power"));
        let (rows, columns) = self.builder.shape(start).matrix_sizes();
        self.account.entry.spent +=
            exponent as f64 * Product::default().cost(rows as f64, rows as f64, columns as f64);
        let text =
            format!("{0} * (... * ({0} * {1}))", self.operand(base, false), self.operand(start, false));
        self.note_text(result, || text);
    }

    pub(super) fn note_multiplied_out(&mut self, sum: Value) {
        self.because(|planner| {
            format!("{} holds a product, so multiplying it out loses no accuracy", planner.subject(sum))
        });
    }

    pub(super) fn note_factored(&mut self) {
        self.because(|_| "the terms have a factor in common".into());
    }

    pub(super) fn note_part(&mut self, reason: &'static str) {
        self.because(|_| reason.into());
    }
}
