//! The forms that random programs are made of.
//!
//! | Mark | Stands for |
//! |---|---|
//! | `$m` | A size. `m`, `n` and `p` are the target's; `k`, `l` random, `b` the biggest; `h` is at most `m`; `u` is 1 and `o` 2. |
//! | `?m` | Nothing, but the form is not used if the size is 0. |
//! | `@`, `@m`, `@mk`, `@_` | An expression: a scalar, a vector, a matrix, or one like the target. |
//! | `@Rm`, `@R_` | One of a [`Class`](crate::generator::Class), by its letter. |
//! | `@mk1` | With a digit, the same text wherever it recurs. |
//! | `#`, `#a` | The statement's variable, and others named after it. |
//! | `#a:mk` | As `#a`, which expressions may use from the next line on. |
//! | `%` | A few statements. |
//! | `~` | The program's real type, `f64` or `f32`. |
//! | `` ` `` | An integer type of any width, the same throughout the form. |
//!
//! The forms keep values near 1 and solves well conditioned, and jump only on exact values.

use super::Class;
use super::algebra::{LINEAR, MATRIX_PRODUCTS, SCALARS, VECTOR_PRODUCTS};

pub type Forms = &'static [&'static str];

/// The value of an input, with the facts that it may declare. `$s` is a seed.
pub fn input(class: Class, rank: usize) -> (&'static str, Forms) {
    match (class, rank) {
        (Class::Any | Class::Exact, 0) => ("uniform($s, 1)[0] * 2 - 1", &["", " in [-2, 2]"]),
        (Class::Any | Class::Exact, _) => ("(uniform($s, $_) .- 0.5) * 2 / sqrt($b + 1)", &[""]),
        (Class::Int, 0) => ("int(uniform($s, 1)[0] * 9 - 4)", &[""]),
        (Class::Int, _) => ("int(uniform($s, $_) * 9 .- 4)", &[""]),
        (Class::Index, _) => ("int(uniform($s, 1)[0] * $m)", &[""]),
        (Class::Gather, _) => ("int(uniform($s, $m) * $n)", &[""]),
        (Class::Regular, _) => {
            ("(identity($m) + tril(noise($s, $m)) + triu(noise($s, $m))')[permutation($s, $m), :]", &[""])
        }
        (Class::Spd, _) => {
            ("identity($m) + (noise($s, $m) + noise($s, $m)')", &["", " is spd", " is symmetric"])
        }
        (Class::Symmetric, _) => (
            "diag(cos(pi * build($m, fn(i) => i))) + (noise($s, $m) + noise($s, $m)')",
            &["", " is symmetric", " is symmetric"],
        ),
        (Class::Lower, _) => ("identity($m) + tril(noise($s, $m))", &["", " is lower", " is lower"]),
        (Class::Upper, _) => ("triu(noise($s, $m)) - identity($m)", &["", " is upper", " is upper"]),
        (Class::Diagonal, _) => ("diag(uniform($s, $m) .+ 0.5)", &["", " is diagonal", " is diagonal"]),
        (Class::Orthogonal, _) => ("qr(identity($m) + 9 * noise($s, $m))[0]", &["", " is orthogonal"]),
        (Class::Row | Class::Truth, _) => unreachable!("no input has this class"),
    }
}

pub const PRELUDE: &str = "\
fn noise(int seed, const n) = (uniform(seed, n, n) .- 0.5) / (2 * sqrt(n + 1));
input vector none[z] = ones(1)[0..0];";

/// Forms with no operand that nests further.
pub fn leaves(class: Class, rank: usize) -> Forms {
    match (class, rank) {
        (Class::Any, 0) => &["0.0", "1.0", "-1.0", "0.5", "2.0", "-0.0", "~(@I)"],
        (Class::Any, 2) => &["zeros($_)", "ones($_) / ($b + 1)", "{}", "{}", "{}"],
        (Class::Any, 1) => &["zeros($m)", "ones($m)", "{}", "{}"],
        (Class::Row, _) => &["@m'"],
        (Class::Int, 0) => &["int(0)", "int(1)", "int(-3)", "@Xk"],
        (Class::Index, _) => &["int(0)", "int($m - 1)"],
        (Class::Truth, _) => &["@E > 0.137", "@I < @I", "mod(@I, 2) == 0", "@E <= @E", "true", "1 > 2"],
        (Class::Diagonal | Class::Spd, _) => &["identity($m)", "2 * identity($m)"],
        (Class::Orthogonal | Class::Lower | Class::Upper | Class::Symmetric, _) => &["identity($m)"],
        _ => &[],
    }
}

/// Groups of forms, each as likely as the next. For `Any`, those between the ends are linear algebra.
pub fn expressions(class: Class, rank: usize) -> &'static [Forms] {
    match (class, rank) {
        (Class::Any, 0) => &[ELEMENTWISE, SCALARS, SCALARS],
        (Class::Any, 1) => &[ELEMENTWISE, LINEAR, VECTOR_PRODUCTS, VECTOR_PRODUCTS, VECTORS],
        (Class::Any, 2) => &[ELEMENTWISE, LINEAR, MATRIX_PRODUCTS, MATRIX_PRODUCTS, MATRICES],
        (Class::Any, _) => &[ELEMENTWISE, TENSORS],
        (Class::Row, _) => &[&[
            "@m'",
            "@Wk * @km",
            "@Wm * inv(@Rm)",
            "@ * @Wm",
            "@Wm - @Wm",
            "@Wm * @Dm",
            "tanh(@Wm)",
            "@Wk1 * @km + @Wk1 * @km",
            "@Wk * @km1 - @Wk * @km1",
            "@Wm * (identity($m) - @mk * @km)",
            "@Wm * @Qm ^ 7",
            "@Wm + @Wk * @km",
            "@Wm * inv(@Pm)",
        ]],
        (Class::Regular, _) => &[&[
            "@Pm",
            "@Sm",
            "@Lm",
            "@Um",
            "@Dm",
            "@Qm",
            "@Rm'",
            "inv(@Rm)",
            "@Rm * @Rm",
            "-@Rm",
            "@Rm / 2",
            "@Rm \\ @Rm",
            "@Rm ^ -1",
            "@Rm ^ 2",
            "2 * identity($m) + tanh(@mm) / ($m + 1)",
            "@Rm[permutation(3, $m), :]",
            "identity($m) - (sin(@mk) / ($k + 1)) * (cos(@km) / (2 * $m + 1))",
        ]],
        (Class::Spd, _) => &[&[
            "@km1' * @km1 + identity($m)",
            "@Dm + @mk1 * @mk1'",
            "@Pm + @Pm",
            "inv(@Pm)",
            "@Pm'",
            "0.5 * @Pm",
            "@Rm1 * @Pm * @Rm1'",
            "@Rm1' * @Rm1",
            "@mk1 * @Pk * @mk1' + @Pm",
            "@Pm + @m1 * @m1'",
            "@Dm",
            "@km1' * inv(@Pk) * @km1 + @Dm",
            "@km1' * @Dk * @km1 + @Pm",
            "@Qm1 * @Dm * @Qm1'",
            "@Sm ^ 2",
            "@Lm1 * @Lm1'",
            "@Pm / (1 + @ ^ 2)",
            "@Pm .* @Pm",
            "inv(@Lm1)' * inv(@Lm1)",
        ]],
        (Class::Symmetric, _) => &[&[
            "@Pm",
            "-@Pm",
            "inv(@Sm)",
            "@Sm'",
            "@Rm1' * @Sm * @Rm1",
            "@Sm ^ 3",
            "-2 * @Sm",
            "@Sm1 * @Sm * @Sm1",
            "@Rm1 * inv(@Sm) * @Rm1'",
            "(@Sm1 + @Sm1') / 2",
            "-@Dm",
            "?m(identity($m)[build($m, fn(i) => $m - 1 - i)] + identity($m)[build($m, fn(i) => $m - 1 - i)]') + tanh(@Sm) / $m",
        ]],
        (Class::Lower, _) => &[&[
            "cholesky(@Pm)",
            "@Um'",
            "@Lm * @Lm",
            "inv(@Lm)",
            "@Dm * @Lm",
            "tril(@Pm)",
            "-@Lm",
            "@Lm \\ @Lm",
            "@Dm",
            "tril(sin(@mm)) / ($m + 1) + 2 * identity($m)",
        ]],
        (Class::Upper, _) => &[&["@Lm'", "@Um * @Um", "inv(@Um)", "triu(@Pm)", "@Um * @Dm", "@Um ^ 2"]],
        (Class::Diagonal, _) => &[&[
            "diag(1.5 .+ sin(@m))",
            "@Dm * @Dm",
            "inv(@Dm)",
            "@Dm + @Dm",
            "@Dm'",
            "(1 + @ ^ 2) * @Dm",
            "diag(diag(@Pm))",
            "@Dm / 2",
            "@Dm ^ 2",
            "@Dm ^ -2",
            "@Dm ^ 5",
            "@Dm \\ @Dm",
            "tril(triu(@Pm))",
            "@Rm ^ 0",
            "@Dm1 + @Dm1 - @Dm1",
        ]],
        (Class::Orthogonal, _) => &[&[
            "@Qm'",
            "@Qm * @Qm",
            "inv(@Qm)",
            "-@Qm",
            "@Qm1' * @Qm1",
            "@Qm ^ 6",
            "?mqr(@Emm + 4 * identity($m))[0]",
        ]],
        (Class::Int, 0) => &[
            INTEGERS,
            &["rem(sum(@Ik), 7)", "@Ik[@Xk]", "?kargmax(@Ek)", "?kminimum(@Ikl)?l", "rem(@Ik' * @Ik, 5)"],
        ],
        (Class::Int, 1) => &[
            INTEGERS,
            &[
                "rem(@Imk * @Ik, 7)",
                "argsort(@Em)",
                "sort(@Im)",
                "?kargmin(@Emk, 1)",
                "rem(cumsum(@Im), 9)",
                "@Ik[@Gmk]",
                "rem(sum(@Ikm, 0), 9)",
            ],
        ],
        (Class::Int, 2) => {
            &[INTEGERS, &["rem(@Imk * @Ikn, 7)", "@Inm'", "@Im .- @In'", "rem(@Ikm' * (@Ikn + @Ikn), 5)"]]
        }
        (Class::Int, _) => &[INTEGERS],
        (Class::Index, _) => &[&[
            "mod(@I, $m)",
            "$m - 1 - @Xm",
            "min(@Xm, @Xm)",
            "min(@Xm + 1, $m - 1)",
            "max(@Xm - 2, 0)",
            "div(@Xm, 2)",
        ]],
        (Class::Truth, _) => &[&["@T && @T", "@T || @T", "!@T", "@I >= @I", "@I != 0"]],
        (Class::Exact | Class::Gather, _) => &[],
    }
}

const ELEMENTWISE: Forms = &[
    "@_ + @_",
    "@_ - @_",
    "@_ .* @_",
    "@_ ./ (2 .+ cos(@_))",
    "@_ .+ @",
    "@ .- @_",
    "-@_",
    "tanh(@_)",
    "sin(@_)",
    "exp(-abs(@_))",
    "log(1 .+ @_ .^ 2)",
    "sqrt(1 .+ abs(@_))",
    "sigmoid(@_)",
    "softplus(@_)",
    "relu(@_)",
    "erf(@_)",
    "atan2(@_, 2 .+ sin(@_))",
    "hypot(@_, @_)",
    "min(@_, @_)",
    "max(@_, @)",
    "clamp(@_, -0.2, 0.3)",
    "log1p(abs(@_))",
    "expm1(cos(@_))",
    "(@_ - @_) .^ 2",
    "(1.5 .+ sin(@_)) .^ tanh(@)",
    "@_ .^ 3",
    "where(@E_ .> 0.01, @_, @_)",
    "where(@E_1 .> 0, sqrt(@E_1), @_)",
    "where(@E_1 .<= 0, @, log(@E_1))",
    "where(@T, @_, @_)",
    "(@E_ .< @E_) .* @_",
    "floor(8 * @E_) / 8",
    "sign(@E_)",
    "round(4 * @E_)",
    "mod(@E_, 0.25)",
    "~(@I_) / 4",
    "if @T then @_ else @_",
    "@_1 .* @_1 + @_1",
    "~(f64(@_))",
    "lgamma(2 .+ sin(@_))",
    "asin(tanh(@_) / 2)",
    "acos(sin(@_) / 2)",
    "tan(cos(@_))",
    "atan(@_)",
    "cbrt(2 .+ sin(@_))",
    "ceil(4 * @E_) .* step(@E_)",
    "div(@E_, 0.25) + rem(@E_, 0.125)",
    "(2 .+ sin(@_)) .^ -1.5",
    "assertbounds(-1.5, 1.5, tanh(@_))",
    "@_ / (1 + ~(highest(sin(@))))",
    "~(f32(@E_))",
    "~(`(bitand(@I_, 7))) / 8",
];

/// The scalars in a formula of `build`.
pub const IN_FORMULA: &[Forms] = &[
    ELEMENTWISE,
    &[
        "@k[@Xk]",
        "@b[@Xb]",
        "@kl[@Xk, @Xl]",
        "@b[@Gbb[@Xb]]",
        "dot(@bk[@Xb], @k)",
        "sum(sin(@kb[:, @Xb]))",
        "?kmaximum(@bk[@Xb, :])",
        "norm(@bk[@Xb] - @k)",
        "~(@Ib[@Xb])",
        "solve({{sin(@), 3}, {3, cos(@)}}, {@, 1})[@Xo]",
    ],
    ELEMENTWISE,
];

const VECTORS: Forms = &[
    "sum(@mk, 1)",
    "?kmean(@km, 0)",
    "?kmaximum(@mk, 1)",
    "?kminimum(@km, 0)",
    "?kvariance(@mk, -1)",
    "norm(@km, 0)",
    "?klogsumexp(@mk, 1)",
    "prod(cos(@km), 0)",
    "cumsum(@m)",
    "sort(@m)",
    "@km[@Xk]",
    "@mk[:, @Xk]",
    "@k[@Gmk]",
    "vcat(@k, @m)[$k..$k + $m]",
    "vcat(@m[$h..$m], @m[0..$h])",
    "build($m, fn(i) => @m[$m - 1 - i] * @)",
    "build($m, fn(i) => dot(@mk[i], @k))",
    "@kml[@Xk, :, @Xl]",
    "reshape(@m', $m)",
    "?mlinspace(@, @, $m)",
    "vcat(@m, @, @)[1..1 + $m]",
    "sum(sum(@kml, 0), 1)",
    "~(normal(@I, $m)) / 4",
    "~(bitand(@Imk, 15)) * ~(rem(@Ik, 9)) / 99",
    "?m?klstsq(vcat(@km, 2 * identity($m)), vcat(@k, @m))",
    "?m?klstsq(hcat(@Rm, @Emk), @m)[0..$m]",
    "?meigh(@Sm)[0]",
    "?msvd(@Rm)[1]",
    "@m1[argsort(@Em)] - @m1",
];

const MATRICES: Forms = &[
    "@mn .+ @m",
    "@mn .* @Wn",
    "@m .- @Wn",
    "?m@mn1 .- mean(@mn1, 0)'",
    "tril(@mn)",
    "triu(@mn)",
    "@kn[@Gmk, :]",
    "@kl[@Gmk, @Gnl]",
    "@mk[:, @Gnk]",
    "hcat(@mk, @mn)[:, $k..$k + $n]",
    "vcat(@mn[$h..$m], @hn)",
    "reshape(@nm, $m, $n)",
    "build($m, $n, fn(i, j) => @m[i] * @nm[j, i])",
    "build($m, fn(i) => @n * @m[i])",
    "sum(@kmn, 0)",
    "?kmaximum(@mkn, 1)",
    "?kmean(@mnk, 2)",
    "@kmn[@Xk]",
    "@mkn[:, @Xk, :]",
    "cumsum(@mn, 0)",
    "sort(@mn, 1)",
    "~(onehot(@Gmn, $n))",
    "kron(@mu, @un)",
    "where(@Em .> 0, @mn, @Wn)",
    "~(bitand(@Imk, 1)) * ~(bitand(@Ikn, 1)) / 9",
    "(@Ekm .> 0)' * round(99 * @Ekn) / 99",
    "~(mod(@Imk, 256)) * ~(mod(@Ikn, 256)) / 9999",
    "~(rem(@Imk, 999)) * ~(sign(@Ikl)) * ~(mod(@Iln, 3)) / 99",
    "?m(eigh(@Sm1)[1] .* tanh(eigh(@Sm1)[0])') * eigh(@Sm1)[1]' * @mn",
    "?m?n(svd(@mn1)[0] .* sin(svd(@mn1)[1])') * svd(@mn1)[2]'",
    "?m?nqr(@mn1)[0] * qr(@mn1)[1]",
    "?nexp(@mn1 .- logsumexp(@mn1, 1))",
];

const TENSORS: Forms = &[
    "@mnp .+ @mn",
    "@mnp .* @m",
    "build($m, fn(i) => @np * @m[i])",
    "reshape(@pnm, $m, $n, $p)",
    "@knp[@Gmk]",
    "cumsum(@mnp, 1)",
    "build($m, fn(i) => @mnk[i] * @kp)",
    "build($m, $n, $p, fn(i, j, q) => @pm[q, i] - @n[j])",
];

const INTEGERS: Forms = &[
    "@I_ + @I_",
    "@I_ .- @I",
    "rem(@I_ .* @I_, 11)",
    "div(@I_, 2)",
    "mod(@I_, -3)",
    "quot(@I_, 1 .+ abs(@I_))",
    "-@I_",
    "max(@I_, @I_)",
    "bitxor(@I_, @I_)",
    "shr(shl(@I_, 2), 1)",
    "popcount(bitand(@I_, 15))",
    "int(9 * @E_)",
    "where(@I_1 .!= 0, div(7, @I_1), @I_)",
    "if @T then @I_ else @I_",
    "sign(@I_)",
    "clamp(@I_, -3, 3) .^ 2 .- 4",
    "bitor(bitnot(@I_), @I)",
    "int(rem(wrapping(`(@I_) .* 77 .* 113 .- `(@I)), 7))",
    "int(mod(wrapping(-`(@I_) .^ 5), 5))",
    "int(clz(wrapping(`(@I_)))) .- int(ctz(wrapping(`(@I_))))",
    "int(bitand(rotl(wrapping(`(@I_)), `(mod(@I_, 99))), 7))",
    "int(popcount(rotr(wrapping(shl(`(@I_), 5)), 3)))",
    "int(rem(shr(wrapping(`(@I_)), `(mod(@I, 70))), 9))",
    "int(rem(wrapping(div(`(@I_), 3) - quot(`(@I_), `(1 .+ mod(@I_, 5)))), 9))",
    "int(wrapping(`(@I_) .< `(@I_)))",
    "int(`(mod(@I_, 11)) .* `(mod(@I_, 11))) .- 60",
];
