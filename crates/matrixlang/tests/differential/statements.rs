//! The forms of statements, written with the marks of `templates`.

use crate::templates::Forms;

/// Statements that make a variable `#` of any class.
pub const DEFINITIONS: Forms = &[
    "let #:_ = @_;",
    "fn #f(#a:_) {\n%\nreturn @_;\n}\nlet #:_ = #f(#f(@_));",
    "fn #f(#a:_, int #k) {\nif #k <= 0 {\nreturn #a;\n}\n%\nreturn #f(@_, #k - 1);\n}\nlet #:_ = #f(@_, @Xo + 1);",
    "fn #f(#a:_) {\nfor #i:Xo in 0..2 {\n%\nif @T {\nreturn @_;\n}\n}\nreturn #a;\n}\nlet #:_ = #f(@_);",
    "let #:_ = @_;\nlet #b:_ = @_;\nfor #i:Xo in 0..2 {\n(#, #b) = (#b, #);\n%\n}",
];

/// Statements that make a variable `#` of no class.
pub const FREE_DEFINITIONS: Forms = &[
    "let #c:_ = @_;\nlet #f = if @T then fn(x) => x + #c else fn(x) => @_ .* sin(x);\nlet #:_ = #f(#f(@_));",
    "fn #f(#a:_, int #k) {\nif #k <= 0 {\nreturn #a;\n}\nreturn tanh(#f(@_, #k - 1) - #f(#a, #k - 2));\n}\nlet #:_ = #f(@_, 3);",
    "let #:_ = @_;\nlet #b:_ = @_;\nfor #i in 0..@Xo + 3 {\n(#, #b) = (#b, tanh(# + @_));\n}",
    "let #:_ = @_;\nlet #b:_ = #;\n# = @_ - #;",
    "let #:_ = @_;\nfor #i in 0..@Xo - 1 {\n# += @_ * sqrt(-2 + @E) * @k[$k + @Xo];\n}",
    "let #:_ = @_;\nwhile @E > 3 {\n# += @_ * sum(inv(@k1 * @k1' - @k1 * @k1')) * log(@E - 2);\n}",
    "let #:_ = @_;\nfor #i in 0..3 {\nif @E < 2 + #i {\nbreak;\n}\n# *= logdet(-@Pk) + div(1, @I1 - @I1);\n}",
    "let #f = fn(x) => x + @_;\nfor #i in 0..2 {\nlet #g = #f;\n#f = fn(x) => #g(x) / (2 + #i);\n}\nlet #:_ = #f(@_);",
];

/// Statements that change a variable `#` of no class.
pub fn updates(rank: usize) -> Forms {
    match rank {
        0 => &[
            "# += tanh(@);",
            "# = sin(@);",
            "# *= cos(@);",
            "for #i:Xk in 0..$k {\n# += @k[#i] * sin(@);\n}",
        ],
        1 => &[
            "#[@Xm] = @;",
            "#[@Xm] += sin(@);",
            "#[0..$h] = #[$m - $h..$m];",
            "#[$m - $h..$m] -= #[0..$h];",
            "#[@Gkm] = @k;",
            "#[@Gmm] = #;",
            "#[0..$h] = @;",
            "# = #[@Gmm];",
            "# = tanh(@mm * #);",
            "# -= 0.1 * sin(@m);",
            "int #k = @Xo;\n# = vcat(@, #)[#k..#k + $m];",
            "# = @Rm \\ #;",
            "# = # - @Qm * # / 4;",
            "let #b:_ = #;\n#[@Xm] = @;",
            "(#[@Xm], #[@Xm]) = (#[@Xm], @);",
            "for #i in 1..$m {\n#[#i] = #[#i - 1] / 2 + @m[#i];\n}",
            "# = # / (1 + norm(#));",
            "# = # .- #[@Xm];",
            "for #i:Xm in 0..$m {\n#[#i] = tanh(@);\n}",
        ],
        2 => &[
            "#[@Xm, @Xn] = @;",
            "#[@Xm, :] = @n;",
            "#[:, @Xn] += sin(@m);",
            "#[@Xm] = #[@Xm];",
            "#[0..$h] = #[$m - $h..$m];",
            "#[$m - $h..$m, :] += #[0..$h, :];",
            "#[@Gkm, :] = @kn;",
            "#[@Gkm, @Gln] = @kl;",
            "#[:, @Xn] = @;",
            "# = reshape(#', $m, $n);",
            "# = @Qm * # * @Qn;",
            "# = @Rm \\ #;",
            "# = # .- #[:, @Xn];",
            "# -= @m * @Wn / 8;",
            "# = # - # * @Qn / 4;",
            "let #b:_ = #;\n#[@Xm, @Xn] = @;",
            "# = tanh(@mn);",
            "# = # .* cos(#[@Xm]');",
            "(#[@Xm1], #[@Xm2]) = (#[@Xm2], #[@Xm1]);",
            "for #i:Xm in 0..$m {\n#[#i] = tanh(@n + #[@Xm]);\n}",
            "# = @Lm * #;",
            "# = #[@Gmm, :];",
        ],
        _ => &[
            "#[@Xm] = @np;",
            "#[:, @Xn, :] = @mp;",
            "#[@Xm, @Xn, @Xp] += @;",
            "#[@Xm, :, @Xp] = #[@Xm, :, @Xp];",
            "# = sin(@_);",
        ],
    }
}

pub const CONTROL: Forms = &[
    "if @T {\n%\n}",
    "if @T {\n%\n} else {\n%\n}",
    "for #i:Xo in 0..2 {\n%\n}",
    "for #i in 0..3 {\n%\n}",
    "for #i:I in @Xo..@Xo + 2 {\n%\n}",
    "for #i:I in 0..@Xo {\n%\n}",
    "int #k = @Xo;\nwhile #k < 3 {\n#k += 1;\n%\n}",
    "int #k = 0;\nwhile #k < 2 && @T {\n#k += 1;\n%\n}",
    "int #k = 0;\nwhile true {\n#k += 1;\nif #k > 3 {\nbreak;\n}\n%\n}",
    "print(@I, @T);",
];

/// Loops that carry the variable `#`.
pub const LOOPS: Forms = &[
    "let #:_ = @_;\nfor #i in 0..2 {\n# = @_;\n%\n}",
    "let #:_ = @_;\nfor #i in 0..@Xo + 2 {\n%\n# = @_;\n}",
    "let #:_ = @_;\nlet #b:_ = @_;\nfor #i in 0..2 {\n#b = @_;\n%\n(#, #b) = (#b, @_);\n}",
];

pub const JUMPS: Forms =
    &["if @T {\nbreak;\n}", "if @T {\ncontinue;\n}", "if @T {\n%\nbreak;\n}", "if @T {\n%\ncontinue;\n}"];

/// Statements that fail. Printing makes the result needed.
pub const FAILURES: Forms = &[
    "print(sqrt(@E - 2));",
    "print(@Ek[$k + @Xo]);",
    "print(div(@I, @I1 - @I1));",
    "print(?k(@Ekk1 - @Ekk1) \\ @k);",
    "print(?kinv(diag(@Ek1 - @Ek1)) * @k);",
    "print(?ktril(@Ekk1 - @Ekk1) \\ @k);",
    "print(?kcholesky(-@Pk));",
    "print(?klog(@Ek .- 2));",
    "print(9223372036854775807 + (1 + @Xo));",
    "assert(@E > 2);",
];

/// Statements on infinities, NaNs and zeros of both signs, which no other statement may read.
pub const EXTREMES: Forms = &[
    "let #a = round(4 * @Ek) ./ round(4 * @Ek);\nprint(min(#a, @Ek), max(@E, #a), relu(#a), sign(#a), clamp(#a, -1, 1), isnan(#a));",
    "let #a = round(4 * @Ek) ./ round(4 * @Ek);\nprint(?kmaximum(#a), minimum(#a), argmax(#a), argmin(#a), sort(#a), argsort(#a));",
    "let #a = round(4 * @Ekl) ./ round(4 * @Ekl);\nprint(?k?lmaximum(#a, 0), minimum(#a, 1), argmax(#a, 0), argmin(#a, 1), argmax(#a));",
    "let #a = round(4 * @Ek) ./ round(4 * @Ek);\nprint(exp(#a), tanh(#a), sigmoid(#a), softplus(#a), log(abs(#a)), sin(#a), #a .^ 2);",
    "let #a = round(4 * @Ek) ./ round(4 * @Ek);\nprint(where(#a, 1, 2), #a .< 0, #a .!= #a, 1 ./ (0 .- #a), 1 ./ -#a, 1 ./ (#a .* 0));",
    "let #a = round(2 * @E) / round(2 * @E);\nprint(min(#a, @E), max(#a, #a), #a >= 0, !(#a < 0), 1 / (#a + 0), floor(#a), mod(#a, 2));",
];
