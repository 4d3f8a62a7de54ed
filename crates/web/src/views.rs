//! The compiler's stages, from the same calls that the command line makes.

use crate::request::Request;
use matrixlang::{ASSUMED_SIZE, Analysis, Bound, Diagnostics, Error, Graph, LineCost, Options, Program};
use serde_json::{Value, json};

pub struct Stages {
    analysis: Option<Analysis>,
    program: Program,
    bound: Bound,
}

type View = Result<Value, Error>;

/// The diagnostics, and the view if the program is valid.
pub fn inspect(request: &Request, view: fn(Stages) -> View) -> Value {
    let (mut reports, mut assumed) = (Vec::<Diagnostics>::new(), Vec::new());
    let mut attempt = || {
        let (analysis, program) = request.load()?;
        reports.push(program.warnings().clone());
        let bound = program.sketch(&request.inputs(&program)?)?;
        assumed.extend(bound.assumed().iter().map(|name| format!("{name}={ASSUMED_SIZE}")));
        view(Stages { analysis, program, bound })
    };
    let view = attempt().map_err(|error| reports.push(error)).ok();
    json!({ "report": request.report(&reports), "assumed": assumed, "view": view })
}

/// For a view that any text has.
pub fn with_check(request: &Request, view: Value) -> Value {
    let mut answer = inspect(request, |_| Ok(Value::Null));
    answer["view"] = view;
    answer
}

pub fn shapes(Stages { analysis, bound, .. }: Stages) -> View {
    Ok(json!({ "symbols": analysis.map_or(Vec::new(), |it| it.symbol_rows()), "ranges": bound.range_rows() }))
}

pub fn code(Stages { program, bound, .. }: Stages) -> View {
    let before = if program.has_derivatives() { bound.to_string() } else { program.to_string() };
    let plan = bound.optimize(&Options::default());
    Ok(json!({ "before": before, "after": plan.to_string(), "stack": plan.assembly() }))
}

pub fn why(Stages { bound, .. }: Stages) -> View {
    let plan = bound.optimize(&Options::default());
    let lines = plan.rewrites_by_line().into_iter().map(|(place, text, rewrites)| {
        let rewrites = rewrites.iter().map(
            |it| json!({ "pass": it.pass, "change": it.change, "reason": it.reason, "saved": it.saved }),
        );
        json!({ "place": place, "text": text, "rewrites": rewrites.collect::<Value>() })
    });
    Ok(lines.collect())
}

pub fn cost(Stages { bound, .. }: Stages) -> View {
    let side = |total: f64, lines: Vec<LineCost>| {
        let lines =
            lines.iter().map(|it| json!({ "place": it.place, "text": it.text, "count": it.operations }));
        json!({ "total": total, "lines": lines.collect::<Value>() })
    };
    let before = side(bound.cost(), bound.line_costs());
    let plan = bound.optimize(&Options::default());
    Ok(json!({ "before": before, "after": side(plan.cost(), plan.line_costs()) }))
}

pub fn graph(Stages { bound, .. }: Stages) -> View {
    let graphs = [bound.graph(), bound.optimize(&Options::default()).graph()];
    let dot = Graph::dot(&graphs);
    Ok(match Graph::svg(&graphs) {
        Ok(svg) => json!({ "dot": dot, "svg": svg }),
        Err(refusal) => json!({ "dot": dot, "refusal": refusal.list()[0].message }),
    })
}
