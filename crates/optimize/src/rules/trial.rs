//! Tries a user's rule on values of many types and shapes, before it may touch a program.
//!
//! The values are seeded, so a file is accepted always or never. An `exact` rule also meets signed zeros,
//! infinities, NaN and the ends of the integers. A trial is evidence, and no proof.

use super::pattern::{number_type, result_type};
use super::{Pattern, Rule, Rules};
use crate::definitions::Effects;
use crate::report::Log;
use crate::{Checks, Options, Passes, simplify};
use ir::ops::{Linear, Substitution};
use ir::spelling::constant_term;
use ir::{Builder, Element, ExitKind, Function, Kernel, Layout, Op, Program, Shape, Type, Value};
use runtime::Array;
use runtime::linalg::{Method, Step};

/// The first shows most changes of type.
const SHAPES: [(&[usize], bool); 6] =
    [(&[2, 3], false), (&[3, 3], false), (&[], false), (&[3, 2], false), (&[3], false), (&[3], true)];
/// Combinations of shapes, of which so many that fit are tried, each with so many draws of values.
const MOST_COMBINATIONS: usize = 1296;
const MOST_FITTING: usize = 12;
const DRAWS: usize = 16;
const SPECIAL: [f64; 10] =
    [0.0, -0.0, 1.0, -1.0, f64::INFINITY, -f64::INFINITY, f64::NAN, 3e38, 1e-38, 1.7e308];

type Outcome = Result<Array, ir::Fault>;

/// Returns the readings that apply to some element, each with a function that its pattern matches.
pub(super) fn admit(readings: Vec<Rule>) -> Result<Vec<(Rule, Function)>, String> {
    let (name, mut admitted, mut mismatch) = (readings[0].name.clone(), Vec::new(), None);
    for mut rule in readings {
        let mut sample = None;
        for element in std::mem::take(&mut rule.elements) {
            let mut trial = Trial { rule: &rule, element, seed: 0, mismatch: &mut mismatch };
            if let Some(function) = trial.run().map_err(|fault| format!("the rule '{name}' {fault}"))? {
                sample.get_or_insert(function);
                rule.elements.push(element);
            }
        }
        admitted.extend(sample.map(|sample| (rule, sample)));
    }
    match mismatch {
        _ if !admitted.is_empty() => Ok(admitted),
        Some(fault) => Err(format!("the rule '{name}' {fault}")),
        None => Err(format!(
            "the rule '{name}' applies to nothing: no values have types that fit both its sides and its guard"
        )),
    }
}

pub(super) fn looping_rule(rules: &Rules, mut sample: Function) -> Option<String> {
    let (options, sources) =
        (Options { passes: Passes::ALL, strict: false, checks: Checks::Declared }, Default::default());
    simplify::simplify(
        &mut sample,
        options,
        rules,
        &Effects::of(&Program::default()),
        &mut Log::new(&sources),
    )
    .pop()
}

struct Trial<'a> {
    rule: &'a Rule,
    element: Element,
    seed: i64,
    /// Why some trial could not count, in case none does.
    mismatch: &'a mut Option<String>,
}

/// The pattern as IR, on parameters of chosen types.
struct Instance {
    builder: Builder,
    variables: Vec<Value>,
    /// Of the variables, and of `zeros` and its kin.
    ranks: Vec<usize>,
    /// The digits, in the base of the number of shapes, that are left to choose with. `Err` gives all one shape.
    choice: Result<usize, usize>,
}

impl Instance {
    fn leaf_type(&mut self, element: Element) -> Type {
        let digit = self.choice.map_or_else(|same| same, |digits| digits % SHAPES.len());
        self.choice = self.choice.map(|digits| digits / SHAPES.len());
        let (sizes, is_row) = SHAPES[digit];
        self.ranks.push(sizes.len());
        Type { element, shape: Shape { is_row, ..Shape::of_sizes(sizes) } }
    }

    /// A replacement is given the type that is `wanted` of it.
    fn build(&mut self, pattern: &Pattern, element: Element, wanted: Option<&Type>) -> Option<Value> {
        Some(match pattern {
            Pattern::Variable(position) if *position < self.variables.len() => self.variables[*position],
            Pattern::Variable(_) => {
                let ty = self.leaf_type(element);
                *self.variables.push_mut(self.builder.values.add(ty))
            }
            Pattern::Number(number) => self.builder.number(number_type(*number, element)?.element, *number),
            Pattern::Apply(op, operands) if operands.is_empty() => {
                let ty =
                    wanted.cloned().or_else(|| Some(self.leaf_type(element)).filter(|ty| !ty.is_scalar()));
                self.builder.typed(op.clone(), &[], ty.filter(|ty| op.accepts(&[], &[ty]))?)
            }
            Pattern::Apply(op, operands) => {
                let is_mask = |at: usize, it: &Pattern| {
                    at == 0 && *op == Op::Select && matches!(it, Pattern::Variable(_))
                };
                let build =
                    |(at, it)| self.build(it, if is_mask(at, it) { Element::Bool } else { element }, wanted);
                let args: Vec<Value> = operands.iter().enumerate().map(build).collect::<Option<_>>()?;
                self.builder.typed(op.clone(), &args, result_type(op, &self.builder.types(&args))?)
            }
        })
    }
}

fn compute(op: Op, args: &[(Type, Array)], ty: &Type) -> Outcome {
    let on_factors = match op {
        Op::Linear(Linear::Inverse) => Linear::Invert(Method::Lu),
        Op::Linear(Linear::Logdet) => Linear::LogdetOfFactors(Method::Lu),
        Op::Linear(Linear::Solve) => {
            Linear::Substitute(Substitution { method: Method::Lu, step: Step::Whole, transposed: false })
        }
        Op::Constant(array) => return Ok(array),
        _ => {
            let (operands, mut arrays): (Vec<_>, Vec<_>) =
                args.iter().map(|(ty, array)| (Layout::of(ty), array.clone())).unzip();
            return Ok(Kernel { op, operands, results: vec![Layout::of(ty)] }.call(&mut arrays)?.remove(0));
        }
    };
    let factor = Op::from(Linear::Factor(Method::Lu));
    let factors = factor.result_type(&[&args[0].0]).expect("the matrix is square");
    let first = (factors.clone(), compute(factor, &args[..1], &factors)?);
    compute(on_factors.into(), &[&[first], &args[1..]].concat(), ty)
}

fn evaluate(body: &[ir::Instr], values: &ir::Values, given: &[(Value, Array)], result: Value) -> Outcome {
    let mut arrays: rustc_hash::FxHashMap<Value, Array> = given.iter().cloned().collect();
    for instr in body {
        let args: Vec<_> = instr.args.iter().map(|arg| (values[*arg].clone(), arrays[arg].clone())).collect();
        arrays.insert(instr.result(), compute(instr.op.clone(), &args, &values[instr.result()])?);
    }
    Ok(arrays[&result].clone())
}

/// With every digit, and the sign of a zero.
fn show(ty: &Type, array: &Array) -> String {
    constant_term(ty, array, &[]).to_string()
}

impl Trial<'_> {
    /// Gives nothing if the rule does not apply to this element.
    fn run(&mut self) -> Result<Option<Function>, String> {
        let (mut sample, mut fitting, rule) = (None, 0, self.rule);
        for choice in (0..SHAPES.len()).map(Err).chain((0..MOST_COMBINATIONS).map(Ok)) {
            let mut instance =
                Instance { builder: Builder::default(), variables: Vec::new(), ranks: Vec::new(), choice };
            let result = instance.build(&rule.pattern, self.element, None);
            let Some(result) = result.filter(|_| instance.choice.unwrap_or(0) == 0) else { continue };
            let (before, wanted) = (instance.builder.take(), instance.builder.ty(result).clone());
            let types = instance.builder.types(&instance.variables);
            if self.draw(&types, 0).is_none() {
                continue;
            }
            match rule.replacement.replacement_type(&|at| types[at].clone(), self.element, &wanted) {
                Some(found) if found == wanted => {}
                Some(found) => {
                    let fault = format!("changes a type: it turns a {wanted} into a {found}");
                    // Where scalars meet arrays, or on rows, the rule just does not apply.
                    let has_row = types.iter().any(|ty| ty.shape.is_row);
                    if !has_row && instance.ranks.iter().all(|&rank| rank == instance.ranks[0]) {
                        return Err(fault);
                    }
                    *self.mismatch = Some(fault);
                    continue;
                }
                None => continue,
            }
            let Some(replaced) = instance.build(&rule.replacement, self.element, Some(&wanted)) else {
                continue;
            };
            let replaced = instance.builder.broadcast(replaced, wanted.shape.clone());
            let (after, values) = (instance.builder.take(), instance.builder.values);
            for round in 0..DRAWS * if wanted.is_scalar() { 8 } else { 1 } {
                let arrays = self.draw(&types, round).unwrap_or_default();
                let given: Vec<_> = instance.variables.iter().copied().zip(arrays).collect();
                let outcomes =
                    [evaluate(&before, &values, &given, result), evaluate(&after, &values, &given, replaced)];
                let Some([was, is]) = self.disagreement(&wanted, outcomes) else { continue };
                let named = rule
                    .variables
                    .iter()
                    .zip(&given)
                    .map(|(name, (value, array))| format!("{name} = {}", show(&values[*value], array)));
                let fault = format!(
                    "is wrong on {}: for {}, the pattern gives {} and the replacement {}",
                    self.element,
                    named.collect::<Vec<_>>().join(", "),
                    was.as_ref().unwrap_or_else(|it| it),
                    is.as_ref().unwrap_or_else(|it| it)
                );
                // A rule that only moves an overflow is kept from this element.
                if self.element.is_real() || (was.is_ok() && is.is_ok()) {
                    return Err(fault);
                }
                *self.mismatch = Some(fault);
                return Ok(None);
            }
            let region = ir::Region {
                params: instance.variables,
                body: before,
                exit: ir::Exit { kind: ExitKind::Return, values: vec![result] },
            };
            sample.get_or_insert(Function { values, region, results: vec![wanted], ..Function::default() });
            fitting += 1;
            if fitting == MOST_FITTING {
                break;
            }
        }
        Ok(sample)
    }

    /// Both results as text, or their errors, unless they agree.
    fn disagreement(&self, ty: &Type, outcomes: [Outcome; 2]) -> Option<[Result<String, String>; 2]> {
        let agree = match &outcomes {
            [Ok(was), Ok(is)] if !ty.element.is_real() => was == is,
            [Ok(was), Ok(is)] => {
                let largest =
                    was.numbers().filter(|it| it.is_finite()).fold(1.0, |most: f64, it| most.max(it.abs()));
                let slack = largest * if ty.element == Element::F32 { 1e-2 } else { 1e-8 };
                was.numbers().zip(is.numbers()).all(|(was, is)| match self.rule.is_exact {
                    true => was.to_bits() == is.to_bits() || (was.is_nan() && is.is_nan()),
                    false => !was.is_finite() || (was - is).abs() <= slack,
                })
            }
            [Err(_), is] => is.is_err() || !self.rule.is_exact,
            [Ok(_), Err(_)] => false,
        };
        (!agree).then(|| {
            outcomes
                .map(|it| it.map(|array| show(ty, &array)).map_err(|fault| format!("an error ({})", fault.0)))
        })
    }

    /// Values for the variables, unless their types rule out a guard.
    fn draw(&mut self, types: &[Type], round: usize) -> Option<Vec<Array>> {
        let draw = |(variable, ty): (usize, &Type)| {
            self.seed += 1;
            let (mut noise, size) = (vec![0f64; 2 * ty.shape.elements()], ty.shape.matrix_sizes().1);
            runtime::random::uniform(self.seed, &mut noise);
            let entry = |(at, noise): (usize, &[f64])| match (round % 4, ty.element) {
                (_, Element::Bool) => noise[0].round(),
                (2 | 3, _) if self.rule.is_exact && noise[1] < 0.75 => {
                    SPECIAL[(noise[0] * SPECIAL.len() as f64) as usize]
                }
                // A heavy diagonal keeps inverses accurate.
                _ if ty.shape.is_square() && at % (size + 1) == 0 => 7.0 + 2.0 * noise[0],
                (0, _) => 0.25 + 3.0 * noise[0],
                _ => 6.0 * noise[0] - 3.0,
            };
            let fitted = |it: f64| ty.element.scalar(it).number(0);
            let mut entries: Vec<f64> = noise.chunks(2).enumerate().map(entry).map(fitted).collect();
            let mut guards = self.rule.guards.iter().filter(|(_, subject)| *subject == variable);
            guards.all(|(guard, _)| guard.enforce(ty, &mut entries)).then_some(())?;
            let mut array = Layout::of(ty).zeros().ok()?;
            let slots = array.bytes_mut().chunks_mut(ty.element.storage().size());
            slots
                .zip(entries)
                .for_each(|(slot, entry)| slot.copy_from_slice(ty.element.scalar(entry).bytes()));
            Some(array)
        };
        types.iter().enumerate().map(draw).collect()
    }
}
