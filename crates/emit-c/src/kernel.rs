//! The calls into the C library that do what an operation's kernel does.

use crate::text::stored_type;
use ir::ops::{Arrange, Fact, Indexing, Linear, Ordering, Product, Random, Reduction, Substitution};
use ir::{Element, Kernel, Layout, Op};
use runtime::linalg::{Accumulate, Method, Step};

/// Stands for the scratch memory, and for the ziggurat's table.
pub(crate) const SPARE: &str = "SPARE";
pub(crate) const WIDTHS: &str = "normal_widths";

/// Statements, and then a condition that means failure, with its cause.
#[derive(Default)]
pub(crate) struct Call {
    pub statements: Vec<String>,
    pub failure: Option<(String, String)>,
    /// The elements of scratch memory that it uses.
    pub spare: usize,
}

fn plain(statement: String) -> Call {
    Call { statements: vec![statement], ..Call::default() }
}

fn failing(condition: String, cause: impl Into<String>) -> Call {
    Call { failure: Some((condition, cause.into())), ..Call::default() }
}

const SINGULAR: &str = "the matrix is singular";
const DIVERGED: &str = "the decomposition did not converge";
const OVERFLOW: &str = "integer overflow";

fn count(layout: &Layout) -> usize {
    layout.dims.iter().product()
}

/// `pointers` are the operands' and then the results'.
pub(crate) fn call(kernel: &Kernel, pointers: &[String]) -> Option<Call> {
    let (args, results) = pointers.split_at(kernel.operands.len());
    let (first, last) = (kernel.operands.first().or(kernel.results.first())?, kernel.results.last());
    let (t, (rows, cols), all) = (stored_type(first.element), first.sides, count(first));
    let (a, out) = (args.first().map_or("", |a| a), results.first().map_or("", |out| out));
    let extent = |axis: Option<usize>| {
        let (before, length, after) = axis.map_or((1, all, 1), |axis| first.around(axis));
        format!("{before}, {length}, {after}")
    };
    Some(match &kernel.op {
        Op::Arrange(Arrange::Identity) => plain(format!("diagonal_{t}({out}, NULL, {rows})")),
        Op::Arrange(Arrange::DiagonalMatrix) => plain(format!("diagonal_{t}({out}, {a}, {all})")),
        Op::Arrange(Arrange::Transpose) => plain(format!("copy_{t}({out}, {a}, 1, {cols}, {cols}, {rows})")),
        Op::Arrange(Arrange::Mirror) => plain(format!("mirror_{t}({out}, {rows})")),
        Op::Arrange(op @ (Arrange::Tril | Arrange::Triu)) => {
            plain(format!("triangle_{t}({out}, {a}, {rows}, {cols}, {})", u8::from(*op == Arrange::Tril)))
        }
        Op::Arrange(Arrange::Pack) => {
            let statements = args.iter().enumerate().map(|(at, arg)| format!("({out})[{at}] = *{arg}"));
            Call { statements: statements.collect(), ..Call::default() }
        }
        Op::Index(op @ (Indexing::Gather(axis) | Indexing::Scatter(axis) | Indexing::ScatterAdd(axis))) => {
            let how = u8::from(op != &Indexing::Gather(*axis)) + u8::from(op == &Indexing::ScatterAdd(*axis));
            let (from, indices, picked) =
                (args.get(2).unwrap_or(&args[0]), &args[1], count(&kernel.operands[1]));
            failing(
                format!("pick_{t}({out}, {from}, {indices}, {picked}, {}, {how})", extent(Some(*axis))),
                "an index is out of range",
            )
        }
        Op::Reduce(reduce) => {
            let kinds = [
                Reduction::Sum,
                Reduction::Prod,
                Reduction::Minimum,
                Reduction::Maximum,
                Reduction::WrappingSum,
                Reduction::WrappingProd,
            ];
            let (extent, greatest) = (extent(reduce.axis), u8::from(reduce.reduction == Reduction::Argmax));
            match kinds.iter().position(|&kind| kind == reduce.reduction) {
                Some(how) if first.element.is_real() || how > 1 => {
                    plain(format!("reduce_{t}({out}, {a}, {extent}, {})", how % 4))
                }
                Some(how) => failing(format!("reduce_{t}({out}, {a}, {extent}, {how})"), OVERFLOW),
                None => plain(format!("extreme_{t}({out}, {a}, {extent}, {greatest})")),
            }
        }
        Op::Order(Ordering::Cumsum, axis) => {
            failing(format!("cumsum_{t}({out}, {a}, {})", extent(Some(*axis))), OVERFLOW)
        }
        Op::Order(Ordering::WrappingCumsum, axis) => {
            plain(format!("cumsum_{t}({out}, {a}, {})", extent(Some(*axis))))
        }
        Op::Order(order, axis) => {
            let outs = if *order == Ordering::Sort { format!("{out}, NULL") } else { format!("NULL, {out}") };
            Call {
                spare: first.dims[*axis],
                ..plain(format!("sort_{t}({outs}, {a}, {}, (i64 *){SPARE})", extent(Some(*axis))))
            }
        }
        Op::Random(kind) => {
            let (t, all) = (stored_type(last?.element), count(last?));
            let widths = if *kind == Random::Normal { format!(", {WIDTHS}") } else { String::new() };
            plain(format!("{}_{t}({out}, {a}, {all}{widths})", kernel.op.name()))
        }
        Op::Require(fact, name) => {
            let strays =
                |below: u8, above: u8| format!("has_strays_{t}({a}, {rows}, {cols}, {below}, {above})");
            let condition = match fact {
                Fact::Resolution => format!("is_off_grid_{t}({a}, {all}, {})", args[1]),
                Fact::Range | Fact::Bounds => format!("is_outside_{t}({a}, {all}, {}, {})", args[1], args[2]),
                Fact::Whole if !first.element.is_real() => return Some(plain(format!("(void){a}"))),
                Fact::Whole => format!("has_fraction_{t}({a}, {all})"),
                Fact::Symmetric | Fact::Spd => format!("is_asymmetric_{t}({a}, {rows})"),
                Fact::Lower => strays(0, 1),
                Fact::Upper => strays(1, 0),
                Fact::Diagonal => strays(1, 1),
                Fact::Orthogonal => format!("is_skewed_{t}({a}, {rows}, {cols})"),
                Fact::Inferred => return None,
            };
            failing(condition, format!("'{name}' is not as it is declared"))
        }
        Op::Linear(Linear::Exact(exact)) => exact_product(exact.plain(), kernel, args, out)?,
        Op::Linear(op) => linear(*op, &kernel.operands, args, results)?,
        _ => return None,
    })
}

/// `args` are the two factors, and the weights if it has any.
pub(crate) fn product(
    element: Element,
    product: Product,
    (rows, inner, cols): (usize, usize, usize),
    args: &[String],
    out: &str,
) -> Call {
    let [left, right] = [(0, rows, inner), (1, inner, cols)].map(|(side, rows, cols)| {
        if product.transposed[side] {
            format!("{}, 1, {rows}", args[side])
        } else {
            format!("{}, {cols}, 1", args[side])
        }
    });
    let (t, weights) = (stored_type(element), if product.weighted { &args[2] } else { "NULL" });
    let sign = match product.form.accumulate {
        Accumulate::Replace => 0,
        Accumulate::Add => 1,
        Accumulate::Subtract => -1,
    };
    let symmetric = u8::from(product.form.symmetric);
    plain(format!(
        "product_{t}({out}, {left}, {right}, {weights}, {rows}, {inner}, {cols}, {sign}, {symmetric})"
    ))
}

/// Its factors may be of any types, and no sum of it rounds.
fn exact_product(product: Product, kernel: &Kernel, args: &[String], out: &str) -> Option<Call> {
    let ((rows, cols), (height, width)) = (kernel.results[0].sides, kernel.operands[0].sides);
    let inner = if product.transposed[0] { height } else { width };
    let left = if product.transposed[0] {
        format!("k * {rows} + at / {cols}")
    } else {
        format!("at / {cols} * {inner} + k")
    };
    let right = if product.transposed[1] {
        format!("at % {cols} * {inner} + k")
    } else {
        format!("k * {cols} + at % {cols}")
    };
    let (term, ty) = (
        format!("(f64)({})[{left}] * ({})[{right}]", args[0], args[1]),
        stored_type(kernel.results[0].element),
    );
    let sum =
        format!("f64 sum = 0; for (size_t k = 0; k < {inner}; k++) sum += {term}; ({out})[at] = ({ty})sum;");
    (args.len() == 2).then(|| plain(format!("for (size_t at = 0; at < {}; at++) {{ {sum} }}", rows * cols)))
}

fn linear(op: Linear, layouts: &[Layout], args: &[String], results: &[String]) -> Option<Call> {
    let (element, (rows, n)) = (layouts[0].element, layouts[0].sides);
    let (t, a, outs) = (stored_type(element), &args[0], results.join(", "));
    let sides = |at: usize, transposed: bool| {
        if transposed { (layouts[at].sides.1, layouts[at].sides.0) } else { layouts[at].sides }
    };
    let (spare, square, thin) = (format!("({t} *){SPARE}"), n * n + n, rows.min(n));
    let using = |spare: usize, call: Call| Call { spare, ..call };
    Some(match op {
        Linear::Product(form) => {
            let (rows, inner) = sides(0, form.transposed[0]);
            product(element, form, (rows, inner, sides(1, form.transposed[1]).1), args, &outs)
        }
        Linear::Factor(Method::Lu) => {
            using(2 * n, failing(format!("lu_{t}({outs}, {a}, {n}, {spare})"), SINGULAR))
        }
        Linear::Factor(Method::Cholesky) => {
            failing(format!("cholesky_{t}({outs}, {a}, {n}, 0)"), "the matrix is not positive definite")
        }
        Linear::Factor(Method::Symmetric) => {
            using(square, failing(format!("symmetric_{t}({outs}, {a}, {n}, {spare})"), SINGULAR))
        }
        Linear::Factor(_) => plain(format!("copy_{t}({outs}, {a}, {n}, 1, {n}, {n})")),
        Linear::Substitute(solve) => {
            let (mut call, count) =
                (substitution(solve, t, a, n, sides(1, solve.transposed).1, &outs), count(&layouts[1]));
            call.statements.insert(0, format!("copy_{t}({outs}, {}, 0, 1, 1, {count})", args[1]));
            call
        }
        Linear::Invert(method) => {
            let mut call = substitution(
                Substitution { method, step: Step::Whole, transposed: false },
                t,
                a,
                n,
                n,
                &outs,
            );
            call.statements.insert(0, format!("diagonal_{t}({outs}, NULL, {n})"));
            call.statements.extend(
                matches!(method, Method::Cholesky | Method::Symmetric)
                    .then(|| format!("mirror_{t}({outs}, {n})")),
            );
            call
        }
        Linear::LogdetOfFactors(method) => {
            let method = u8::from(method == Method::Lu)
                + 2 * u8::from(matches!(method, Method::Cholesky | Method::Symmetric));
            failing(format!("logdet_{t}({outs}, {a}, {n}, {method})"), "the determinant is not positive")
        }
        Linear::Signs => plain(format!("signs_{t}({outs}, {a}, {n})")),
        Linear::LowerFactor => plain(format!("copy_{t}({outs}, {a}, 1, {n}, {n}, {n})")),
        Linear::Det => using(square + 2 * n, plain(format!("*{outs} = det_{t}({a}, {n}, {spare})"))),
        Linear::Power => using(
            2 * square + n,
            failing(format!("power_{t}({outs}, {a}, {}, {n}, {spare})", args[1]), SINGULAR),
        ),
        Linear::Expm => using(2 * square, failing(format!("expm_{t}({outs}, {a}, {n}, {spare})"), DIVERGED)),
        Linear::Cofactors => {
            using(3 * square + n, failing(format!("cofactors_{t}({outs}, {a}, {n}, {spare})"), DIVERGED))
        }
        Linear::Eigh => using(square, failing(format!("eigh_{t}({outs}, {a}, {n}, {spare})"), DIVERGED)),
        Linear::Qr => using(rows * n + thin, plain(format!("qr_{t}({outs}, {a}, {rows}, {n}, {spare})"))),
        Linear::Svd => {
            using(rows * n + thin, failing(format!("svd_{t}({outs}, {a}, {rows}, {n}, {spare})"), DIVERGED))
        }
        Linear::Lstsq => {
            let (b, count) = (&args[1], layouts[1].sides.1);
            let call =
                failing(format!("lstsq_{t}({outs}, {a}, {b}, {rows}, {n}, {count}, {spare})"), DIVERGED);
            using((rows + n + count + 2) * thin + rows * n, call)
        }
        _ => return None,
    })
}

/// Solves in place.
fn substitution(solve: Substitution, t: &str, factors: &str, n: usize, columns: usize, out: &str) -> Call {
    let steps = if solve.transposed { format!("1, {n}") } else { format!("{columns}, 1") };
    let (args, transposed) =
        (format!("{out}, {steps}, {columns}, {factors}, {n}"), u8::from(solve.step == Step::WholeTransposed));
    match solve.method {
        Method::Lu => plain(format!("solve_lu_{t}({args}, {transposed})")),
        Method::Lower | Method::Upper => failing(
            format!("solve_triangle_{t}({args}, {transposed}, {})", u8::from(solve.method == Method::Lower)),
            SINGULAR,
        ),
        Method::Cholesky | Method::Symmetric => {
            let [forward, backward] =
                [Step::Backward, Step::Forward].map(|other| u8::from(solve.step != other));
            Call {
                spare: n,
                ..plain(format!("solve_symmetric_{t}({args}, {forward}, {backward}, ({t} *){SPARE})"))
            }
        }
    }
}
