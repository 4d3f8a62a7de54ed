//! Which checks the ranges settle: those that cannot fail are dropped, and those that must are errors.

use super::flow::{Ranges, checked_range};
use super::transfer::unfitted;
use crate::definitions::Definitions;
use crate::report::Log;
use ir::ops::{Fact, Indexing, Second, Subscript};
use ir::{Element, Function, Instr, Op, Range, Values};

/// What one check asks: that every element of a subject lies in `allowed`.
pub(super) struct Demand {
    pub kind: &'static str,
    /// The position of the operand that it is about, unless it is about the result.
    pub operand: Option<usize>,
    pub found: Range,
    pub passes: bool,
    pub fails: bool,
}

impl Demand {
    fn within(kind: &'static str, operand: usize, found: Range, allowed: Range) -> Demand {
        Demand {
            kind,
            operand: Some(operand),
            found,
            passes: found.is_within(allowed),
            fails: found.meet(allowed).is_empty(),
        }
    }

    fn fitting(found: Range, element: Element) -> Demand {
        let fails = found.fitted(element).is_empty();
        Demand { kind: "overflow", operand: None, found, passes: found.fits(element), fails }
    }
}

/// All the checks of an instruction, or none if ranges cannot speak for them all.
pub(super) fn demands(
    instr: &Instr,
    operands: &[Range],
    values: &Values,
    definitions: &Definitions,
) -> Vec<Demand> {
    let Some(&subject) = instr.args.first() else { return Vec::new() };
    let (first, element) = (operands[0], values[subject].element);
    let result =
        || Demand::fitting(unfitted(instr, operands, values, definitions), values[instr.result()].element);
    match &instr.op {
        Op::Map(primitive) if element.is_real() => {
            let allowed =
                primitive.definition().lowest_argument.map(|lowest| Range::between(lowest, f64::INFINITY));
            allowed
                .map(|allowed| Demand::within("domain", 0, first, allowed.or_nan(true)))
                .into_iter()
                .collect()
        }
        Op::Map(primitive) if let Some(rule) = primitive.definition().int.filter(|rule| rule.can_fail()) => {
            let last = operands[operands.len() - 1];
            // Engines test a count or a divisor anyway, to choose an instruction, so a proof would drop nothing.
            let second = match rule.second {
                Second::Any => None,
                Second::Count => Some(("count", last.high < 0.0)),
                Second::Divisor => Some(("divisor", last.constant() == Some(0.0))),
            };
            let second = second.map(|(kind, fails)| Demand {
                kind,
                operand: Some(1),
                found: last,
                passes: false,
                fails,
            });
            second
                .into_iter()
                .chain([result()].map(|fit| Demand { fails: fit.fails && !primitive.wraps(), ..fit }))
                .collect()
        }
        Op::Convert if instr.may_fail(values) => vec![result()],
        Op::Index(Indexing::Read(subscripts) | Indexing::Update(subscripts)) => {
            let is_read = matches!(instr.op, Op::Index(Indexing::Read(_)));
            let mut counts = values[if is_read { instr.result() } else { instr.args[instr.args.len() - 1] }]
                .shape
                .dims
                .iter();
            let mut demands = Vec::new();
            for (&subscript, length) in subscripts.iter().zip(&values[subject].shape.dims) {
                let count =
                    if subscript == Subscript::At { Some(1) } else { counts.next().and_then(ir::Dim::known) };
                if subscript != Subscript::All {
                    let (at, last) =
                        (demands.len() + 1, length.known().zip(count).map(|(length, count)| length - count));
                    let allowed = Range::between(0.0, last.map_or(f64::INFINITY, |last| last as f64));
                    let demand = Demand::within("index", at, operands[at], allowed);
                    let is_exact = allowed.high < Range::exact_limit(Element::Int);
                    demands.push(Demand { passes: demand.passes && is_exact, ..demand });
                }
            }
            demands
        }
        Op::Check(_) => vec![Demand::within("condition", 0, first, Range::between(1.0, 1.0))],
        Op::Require(fact @ (Fact::Range | Fact::Bounds | Fact::Whole | Fact::Resolution), _) => {
            let passes = match operands {
                [_, low, high] => {
                    let surely = Range::between(low.high, high.low);
                    first.is_within(surely) && !low.may_be_nan && !high.may_be_nan
                }
                [_, step] => {
                    let is_power_of_two = step.constant() == Some(step.resolution) && step.is_finite();
                    is_power_of_two && first.is_finite() && first.resolution >= step.high
                }
                _ => first.is_whole(),
            };
            let possibly = checked_range(*fact, operands).fitted(element);
            vec![Demand { passes, ..Demand::within("range", 0, first, possibly) }]
        }
        _ => Vec::new(),
    }
}

/// Removes the checks that stand alone, and marks the operations whose own checks an engine may leave out.
/// No code may move afterwards, since a proof holds only where its instruction stands.
pub(super) fn drop_proved(function: &mut Function, ranges: &Ranges, log: &mut Log) {
    let (definitions, values) = (Definitions::of(&function.region), &mut function.values);
    function.region.walk_regions_mut(0, &mut |region, _| {
        region.body.retain(|instr| {
            let demands = ranges
                .operands(instr)
                // An operand that has no value fails before it gets here, but only if it stays in use.
                .filter(|found| !found.iter().any(|range| range.is_empty()))
                .map_or(Vec::new(), |found| demands(instr, found, values, &definitions));
            if demands.is_empty() || !demands.iter().all(|demand| demand.passes) {
                return true;
            }
            // That a constant passes is no news.
            let news = demands.iter().filter(|demand| demand.found.constant().is_none()).map(|demand| {
                let subject = demand.operand.map_or("the result".into(), |at| {
                    format!("`{}`", log.quote(instr.args[at], values, &definitions))
                });
                format!("{subject} is in {}", demand.found)
            });
            let reason = news.collect::<Vec<_>>().join(", and ");
            if !reason.is_empty() {
                log.record("ranges", instr.span, &format!("needs no {} check", demands[0].kind), reason, 0.0);
            }
            values.mark_infallible(instr.id);
            !instr.op.is_effect()
        });
    });
}
