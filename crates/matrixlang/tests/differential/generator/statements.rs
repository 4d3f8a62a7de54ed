//! The forms of statements, written with the marks of `templates`.

use super::templates::Forms;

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
    "let #b:_ = @_ / 2 .+ @;\nlet #:_ = sin(if @T then #b .* #b else @_) .* #b;",
    "let #:_ = @_;\nfor #i in 0..@Xo - 1 {\n# += @_ * sqrt(-2 + @E) * @k[$k + @Xo];\n}",
    "let #:_ = @_;\nwhile @E > 3 {\n# += @_ * sum(inv(@k1 * @k1' - @k1 * @k1')) * log(@E - 2);\n}",
    "let #:_ = @_;\nfor #i in 0..3 {\nif @E < 2 + #i {\nbreak;\n}\n# *= logdet(-@Pk) + div(1, @I1 - @I1);\n}",
    "let #f = fn(x) => x + @_;\nfor #i in 0..2 {\nlet #g = #f;\n#f = fn(x) => #g(x) / (2 + #i);\n}\nlet #:_ = #f(@_);",
];

/// Arrays made element by element. The formula's variables differ from lane to lane.
pub const BUILDS: Forms = &[
    "fn #formula(int #i:Xb)?b {\nlet #ei:E = @Eb[#i];\nlet #s: = @b[#i];\n%\nreturn #s + @;\n}\nlet #:b = build($b, #formula);",
    "let #x = @b;\nfn #formula(int #i:Xb) {\nlet #ei:E = @Eb[$b - 1 - #i];\nlet #s: = if #i > 0 && #i < $b - 2 then #x[#i - 1] - #x[#i + 2] else @;\n%\nreturn #s;\n}\nlet #:b = build($b, #formula);",
    "let #x = vcat(@b, @k);\nfn #formula(int #i:Xb) {\nlet #ei:E = @Eb[#i];\nlet #s: = dot(#x[#i..#i + $k], @k);\nif #ei > @E {\n#s = @;\n%\n}\nreturn #s;\n}\nlet #:b = build($b, #formula);",
    "fn #formula(int #i:Xb) {\nlet #ei:E = @Eb[#i];\nlet #s: = @b[#i];\nfor #ki:Xo in 0..2 {\nif @T {\n%\n} else {\n#s = tanh(#s + @);\n}\n}\nreturn #s;\n}\nlet #:b = build($b, #formula);",
    "fn #formula(int #i:Xb) {\nlet #e = abs(@Eb[#i]);\nlet #s: = @;\nwhile #e > 0.03 {\n#e /= 2;\n#s = sin(#s + @);\n}\nreturn #s;\n}\nlet #:b = build($b, #formula);",
    "fn #formula(int #i:Xb, int #ji:Xk) {\nlet #ei:E = @Ebk[#i, #ji];\nlet #s: = @b[#i] * @k[#ji];\n%\nreturn #s - @;\n}\nlet #:bk = build($b, $k, #formula);",
    "let #x = @kb;\nfn #formula(int #i:Xk, int #ji:Xb) {\nlet #ei:E = @Eb[#ji];\nlet #s: = #x[max(#i - 1, 0), #ji] + #x[#i, mod(#ji + 1, $b)];\n%\nreturn #s * cos(@);\n}\nlet #:kb = build($k, $b, #formula);",
    "fn #formula(int #i:Xb) {\nlet #ei:E = @Eb[#i];\nlet #r:k = @bk[#i];\nfor #ki:Xk in 0..$k {\n#r[#ki] += sin(@ * #r[@Xk]);\n}\n%\nreturn #r;\n}\nlet #:bk = build($b, #formula);",
    "fn #formula(int #i:Xb) {\nlet #ei:E = @Eb[#i];\nint #n:I = @Ib[#i];\n%\nreturn rem(#n + @I, 9);\n}\nvector<int> #:Ib = build($b, #formula);",
];

/// Loops over the biggest size, of which some work needs no earlier pass.
pub const SWEEPS: Forms = &[
    "let #x = @b;\nlet #:b = @b;\nfor #i:Xb in 0..$b {\n#[#i] = sin(#x[#i] + #[#i] * @E);\n}",
    "let #x = @bk;\nlet #w = @k;\nlet #:b = @b;\nlet #t:b = @b;\nfor #i:Xb in 0..$b {\nlet #s = @E;\nfor #ji:Xk in 0..$k {\n#s = #s / 2 + #x[#i, #ji] * #w[#ji];\n}\n#[#i] = #s;\n#t[#i] -= cos(#s);\n}",
    "let #x = @b;\nlet #s: = @;\nlet #:b = @b;\nfor #i:Xb in 1..$b {\nlet #e = tanh(#x[#i] - #x[#i - 1]);\n#[#i] = #[#i - 1] / 2 + #e;\n#s += #e * #[#i] / $b;\n}",
    "let #x = @b;\nlet #:b = @b;\nfor #i:Xb in 0..$b - 1 {\nlet #e = cos(#[#i + 1]) * #x[#i];\n#[#i] = #e;\n#x[#i + @Xo] = sigmoid(#e + #[#i + 1]);\n}",
    "let #x = @Eb;\nlet #: = @;\nfor #i:Xb in 0..$b {\nif #x[#i] > 0 {\n# = # / 2 + log(#x[#i]) / 9;\n} else {\n# += exp(#x[#i]) / $b;\n}\n}",
    "let #x = @bk;\nlet #:bk = @bk;\nfor #i:Xb in 0..$b {\nfor #ji:Xk in 0..$k {\n#[#i, #ji] += erf(#x[#i, #ji] * @k[#ji]);\n}\n}",
    "let #x = @kb;\nlet #:kb = @kb;\nfor #i:Xk in 0..$k {\nfor #ji:Xb in 0..$b {\n#[#i, #ji] = tanh(#x[#i, #ji] + #[max(#i - 1, 0), $b - 1 - #ji]);\n}\n}",
];

/// Neighbouring work on the rows of the biggest arrays, which can run a band at a time.
pub const ROWS: Forms = &[
    "let #x:bk = @Ebk;\nlet #h:bl = tanh(#x * @kl .+ @Wl);\nlet #:kl = #x' * (#h .* @b);",
    "let #x:bk = @Ebk .* @Wk;\nlet #e:b = sigmoid(#x * @k) - @Eb;\nlet #:k = @k - #x' * #e;\nlet #s: = #e' * #e;",
    "?k?blet #x:bk = exp(@Ebk .+ @Eb);\nlet #:bk = #x ./ sum(#x, 1);\nlet #m:k = maximum(#, 0);\nlet #s:k = mean(#, 0);",
    "let #x:bk = sin(@Ebk);\nlet #:kk = #x' * diag(2 .+ @Eb) * #x;\nlet #r:Wk = @Eb' * #x;",
    "?k?blet #x:bk = @Ebk .- @Wk;\nlet #:b = norm(#x, 1) + #x[:, @Xk] - minimum(#x, 1);\nlet #s: = minimum(#) + prod(cos(#));",
    "let #x:bk = @Ebk;\nlet #d:bl = build($b, $l, fn(i, j) => sum(abs(#x[i] - @Elk[j])));\nlet #:b = sum(#d, 1);\nlet #s:l = sum(#d .* #, 0);",
    "let #:k = @k;\nfor #i in 0..2 {\n# -= @Ebk1' * tanh(@Ebk1 * # - @Eb) / 2;\n}",
];

/// Statements that make a variable `#` of no class from a derivative.
pub const DERIVATIVES: Forms = &[
    "fn #smooth(#a:_) {\nlet #b:_ = #a .* @_;\n%\nreturn sum(sin(#b + @_));\n}\nlet #:_ = tanh(grad(#smooth)(@_));",
    "fn #smooth(#a:_) {\nreturn @ * sum(@_ .* #a);\n}\nlet #:_ = tanh(grad(#smooth)(@_));",
    "fn #smooth(#a:_, #b:k) {\n%\nreturn @ + sum(cos(#a)) * sum(#b);\n}\nlet (#s:, (#:_, #t:k)) = value_and_grad(#smooth)(@_, @k);",
    "fn #smooth(#a:_) {\n%\nreturn @_ .* #a;\n}\nlet (#b:_, #:_) = jvp(#smooth, @_, @_);",
    "fn #smooth(#a:_) {\nfor #i in 0..@Xo + 2 {\n#a = tanh(#a + @_);\n%\n}\nreturn #a;\n}\nlet (#b:_, #:_) = vjp(#smooth, @_, @_);",
    "fn #smooth(#a:k) {\nreturn tanh(@lk * #a) .* @l;\n}\nlet #:lk = jacobian(#smooth)(@k);",
    "fn #smooth(#a:k) {\nreturn sum(sin(#a + @k)) * cos(@);\n}\nlet #:kk = hessian(#smooth)(@k);",
];

/// Statements that give their own outputs. Where one is named `slope`, the next three are samples of its function.
pub const ENDINGS: Forms = &[
    "fn #smooth(#a:k) {\nlet #b:k = #a + @k;\n%\nreturn sum(sin(#b .* @k)) + @;\n}\nlet (#x, #d) = (0.9 * @Ek .+ 0.013, @Ek);\noutput #slope = dot(grad(#smooth)(#x), #d); output #above = #smooth(#x + #d / 2 ^ 40); output #below = #smooth(#x - #d / 2 ^ 40); output #level = #smooth(#x);",
    "fn #smooth(#a:kl) {\nlet #b:kl = #a .* @kl;\n%\nreturn sum(sin(#b + @kl));\n}\nlet (#x, #d) = (0.9 * @Ekl .+ 0.013, @Ekl);\noutput #slope = sum(grad(#smooth)(#x) .* #d); output #above = #smooth(#x + #d / 2 ^ 40); output #below = #smooth(#x - #d / 2 ^ 40); output #level = #smooth(#x);",
    "fn #smooth(#a:kk)?k {\nlet #p:Pk = #a * #a' + @Pk;\nlet #r:Rk = tanh(#a) / ($k + 1) + 2 * @Qk;\nreturn @kk * @Rk * @k .+ @;\n}\nlet (#x, #d) = (0.9 * @Ekk .+ 0.013, @Ekk);\noutput #slope = jvp(#smooth, #x, #d)[1]; output #above = #smooth(#x + #d / 2 ^ 40); output #below = #smooth(#x - #d / 2 ^ 40); output #level = #smooth(#x);",
    "fn #smooth(#a:kk)?k {\nlet #p:Pk = #a' * #a + @Pk;\nlet #r:Rk = sin(#a) / ($k + 1) - 2 * @Qk;\nreturn sum(sin(@Rk * @k)) + @;\n}\nlet (#x, #d) = (0.9 * @Ekk .+ 0.013, @Ekk);\noutput #slope = sum(grad(#smooth)(#x) .* #d); output #above = #smooth(#x + #d / 2 ^ 40); output #below = #smooth(#x - #d / 2 ^ 40); output #level = #smooth(#x);",
    "output #a = wrapping(`(@Ib) .* 99 .* 101 .+ `(@I));\noutput #b = wrapping(sum(#a) - prod(#a));\noutput #c = wrapping(cumsum(#a));\noutput #d = @T;",
    "output #a = wrapping(`(@Ikl * 99));\noutput #b = wrapping(#a' * #a);\noutput #c = ?kmaximum(#a, 0);\noutput #d = sort(#a, 1);\noutput #e = ~(#a);",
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
            "?m#[1..$m] += #[0..$m - 1] / 2;\n#[0..$m - 1] -= @m[1..$m];",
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
            "?m?n#[1..$m, 0..$n - 1] = (#[0..$m - 1, 0..$n - 1] + #[1..$m, 1..$n]) / 2;",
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
    "print(?k(@Ekk1 - @Ekk1) \\ @Ek);",
    "print(?kinv(diag(@Ek1 - @Ek1)) * @Ek);",
    "print(?ktril(@Ekk1 - @Ekk1) \\ @Ek);",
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
