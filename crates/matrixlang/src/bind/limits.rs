//! What the checker could not decide for all sizes: that each is a possible length, that a
//! constant slice fits, and that every type rule still holds.

use ir::ops::{Indexing, Subscript};
use ir::{Dim, Element, Function, FunctionId, Instr, Number, Op, Program, Trap, Type, Value};
use std::collections::HashMap;
use syntax::{Diagnostic, Phase, Span};

/// No array can be this long, and below it no arithmetic on sizes overflows. A shorter one may
/// never be stored, so only an engine can tell that it does not fit.
const MAX_ELEMENTS: i64 = 1 << if usize::BITS == 64 { 56 } else { 28 };
/// Memory does not bound the other sides of an empty array, but a loop over them still takes time.
const MAX_EMPTY_ROWS: i64 = 1 << 31;

/// Sizes that the program still lists may be anything.
pub(crate) fn check(program: &Program) -> Result<(), Box<Diagnostic>> {
    let impossible = |ty: &Type| impossible(ty, !program.sizes.is_empty());
    let first_fault = |function| first_fault(function, &impossible);
    let inputs = program.inputs.iter().filter_map(|input| Some((input.span, impossible(&input.ty)?)));
    let fault = inputs.chain(program.functions.values().filter_map(first_fault)).next();
    let mut error = match fault {
        Some((span, message)) => Box::new(Diagnostic::error(Phase::Data, span, message)),
        None => match ir::verify(program) {
            Ok(()) => return Ok(()),
            Err(error) => error,
        },
    };
    error.span = error.span.map(|span| outside_prelude(program, span));
    Err(error)
}

fn impossible(ty: &Type, has_open_sizes: bool) -> Option<String> {
    let lengths: Vec<i64> = ty.shape.dims.iter().filter_map(Dim::known).collect();
    if lengths.len() < ty.shape.rank() && !has_open_sizes {
        return Some(format!("nothing determines the size of this {ty}"));
    }
    if let Some(length) = lengths.iter().find(|&&length| length < 0) {
        return Some(format!("a size cannot be negative, but here it is {length}"));
    }
    let elements = lengths.iter().fold(1i64, |count, &length| count.saturating_mul(length.max(1)));
    if lengths.contains(&0) && elements >= MAX_EMPTY_ROWS {
        return Some(format!("this {ty} has no elements, but its other sizes are too large"));
    }
    (elements >= MAX_ELEMENTS).then(|| format!("not enough memory: this {ty} is too large"))
}

fn first_fault(function: &Function, impossible: &dyn Fn(&Type) -> Option<String>) -> Option<(Span, String)> {
    let (mut constants, mut fault) = (HashMap::new(), None);
    function.region.walk(&mut |instr| {
        if fault.is_none() {
            let mut types = instr.args.iter().chain(&instr.results).map(|&value| &function.values[value]);
            let message = types.find_map(impossible).or_else(|| misplaced_slice(function, instr, &constants));
            fault = message.map(|message| (instr.span, message));
            constants.extend(constant_int(function, instr, &constants).map(|value| (instr.result(), value)));
        }
    });
    fault
}

fn constant_int(function: &Function, instr: &Instr, constants: &HashMap<Value, i64>) -> Option<i64> {
    if function.values[*instr.results.first()?] != Type::scalar(Element::Int) {
        return None;
    }
    let known = |operand: Option<&Value>| constants.get(operand?).copied();
    match &instr.op {
        Op::Constant(array) => Some(array.elements()[0]),
        Op::Size(dim) => dim.known(),
        Op::Copy => known(instr.args.first()),
        Op::Map(primitive) => {
            primitive.on_ints(Element::Int, known(instr.args.first())?, known(instr.args.last())?).ok()
        }
        _ => None,
    }
}

fn misplaced_slice(function: &Function, instr: &Instr, constants: &HashMap<Value, i64>) -> Option<String> {
    let (subscripts, part) = match &instr.op {
        Op::Index(Indexing::Read(subscripts)) => (subscripts, instr.result()),
        Op::Index(Indexing::Update(subscripts)) => (subscripts, *instr.args.last()?),
        _ => return None,
    };
    let (mut starts, mut counts) = (instr.args[1..].iter(), function.values[part].shape.dims.iter());
    subscripts.iter().zip(&function.values[instr.args[0]].shape.dims).find_map(|(&subscript, length)| {
        let start = if subscript == Subscript::All { None } else { starts.next() };
        let count = if subscript == Subscript::At { None } else { counts.next() };
        let (start, count, length) = (*constants.get(start?)?, count?.known()?, length.known()?);
        (start < 0 || start > length - count)
            .then(|| Trap::Slice.fault(&[start, count, length].map(Number::Int)).0)
    })
}

/// A fault inside a built-in function belongs to the call that the user wrote.
fn outside_prelude(program: &Program, span: Span) -> Span {
    let find = |wanted: &dyn Fn(&Instr) -> bool| -> Option<(FunctionId, Span)> {
        program.functions.iter().find_map(|(id, function)| {
            let mut found = None;
            function.region.walk(&mut |instr| found = found.or(wanted(instr).then_some((id, instr.span))));
            found
        })
    };
    let caller = |&(callee, _): &(FunctionId, Span)| find(&|instr| instr.op == Op::Call(callee));
    let mut chain =
        std::iter::successors(find(&|instr| instr.span == span), caller).take(program.functions.len());
    chain.find(|&(id, _)| !program.functions[id].is_builtin).map_or(span, |(_, span)| span)
}
