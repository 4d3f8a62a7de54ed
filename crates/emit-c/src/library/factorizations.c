/* Factorizations, solves and decompositions. */

/* How much of an error in each row of an upper triangle reaches pivot k. With `unit`, its diagonal counts as ones. */
static void reach_$($ *v, const $ *f, size_t rs, size_t cs, size_t k, int unit) {
    v[k] = 1;
    for (size_t i = k; i-- > 0;)
        v[i] = -dot_$(f + i * rs + (i + 1) * cs, cs, v + i + 1, 1, NULL, k - i) / (unit ? 1 : f[i * (rs + cs)]);
    for (size_t i = 0; i <= k; i++) {
        v[i] *= unit ? 1 : f[i * (rs + cs)];
        for (size_t j = i + 1; j <= k; j++) v[i] = hypot@(v[i], f[i * rs + j * cs] * v[j]);
    }
}

/* The error of pivot k, in epsilons, once earlier steps have amplified it. The lower factor is the upper one's transpose unless `unit`. */
static $ spread_$(const $ *f, size_t n, size_t k, int unit, $ *spare) {
    reach_$(spare, f, n, 1, k, 0);
    reach_$(spare + n, f, unit ? 1 : n, unit ? n : 1, k, unit);
    for (size_t i = 0; i <= k; i++) spare[i] *= spare[n + i];
    return norm_$(spare, k + 1, 1);
}

/* L and U, then the row that each step swapped with. A pivot that is only rounding errors is a failure. */
static int lu_$($ *f, const $ *a, size_t n, $ *spare) {
    int is_examined = 0;
    copy_$(f, a, n, 1, n, n);
    for (size_t k = 0; k < n; k++) {
        size_t best = k;
        $ cancelled = 0;
        for (size_t i = k + 1; i < n; i++)
            if (fabs@(f[i * n + k]) > fabs@(f[best * n + k])) best = i;
        f[n * n + k] = ($)best;
        swap_$(f + k * n, f + best * n, n, 1);
        for (size_t j = 0; j < k; j++) cancelled += fabs@(f[k * n + j] * f[j * n + k]);
        if (fabs@(f[k * n + k]) - 16384 * epsilon_$() * cancelled <= 0) {
            $ spread = is_examined++ ? 0 : spread_$(f, n, k, 1, spare);
            if (fabs@(f[k * n + k]) <= 4 * epsilon_$() * fmax@(cancelled, isfinite(spread) ? spread : 0)) return 1;
        }
        for (size_t i = k + 1; i < n; i++) {
            $ multiplier = f[i * n + k] /= f[k * n + k];
            for (size_t j = k + 1; j < n; j++) f[i * n + j] -= multiplier * f[k * n + j];
        }
    }
    return 0;
}

/* The upper factor, from the lower triangle. A pivot must exceed `doubt` times its diagonal entry. */
static int cholesky_$($ *f, const $ *a, size_t n, $ doubt) {
    for (size_t k = 0; k < n; k++)
        for (size_t j = k; j < n; j++) {
            $ rest = a[j * n + k] - dot_$(f + k, n, f + j, n, NULL, k);
            if (j == k && !(rest > doubt * fabs@(a[k * n + k]))) return 1;
            f[j * n + k] = 0;
            f[k * n + j] = j == k ? sqrt@(rest) : rest / f[k * n + k];
        }
    if (n > 0) f[n * n] = -1;
    return 0;
}

/* Solves in place with a triangle of `f`, or of its transpose, for one column. */
static int sweep_$($ *x, size_t step, const $ *f, size_t n, int transposed, int lower, int unit) {
    size_t rs = transposed ? 1 : n, cs = transposed ? n : 1;
    for (size_t k = 0; k < n; k++) {
        size_t i = lower ? k : n - 1 - k, first = lower || k == 0 ? 0 : i + 1;
        x[i * step] -= dot_$(f + i * rs + first * cs, cs, x + first * step, step, NULL, k);
        if (!unit && f[i * n + i] == 0) return 1;
        if (!unit) x[i * step] /= f[i * n + i];
    }
    return 0;
}

static int solve_triangle_$($ *x, size_t rs, size_t cs, size_t cols, const $ *f, size_t n, int transposed, int lower) {
    for (size_t j = 0; j < cols; j++)
        if (sweep_$(x + j * cs, rs, f, n, transposed, lower != transposed, 0)) return 1;
    return 0;
}

static void solve_lu_$($ *x, size_t rs, size_t cs, size_t cols, const $ *f, size_t n, int transposed) {
    for (size_t k = 0; !transposed && k < n; k++) swap_$(x + k * rs, x + (size_t)f[n * n + k] * rs, cols, cs);
    for (size_t j = 0; j < cols; j++) {
        sweep_$(x + j * cs, rs, f, n, transposed, 1, !transposed);
        sweep_$(x + j * cs, rs, f, n, transposed, 0, transposed);
    }
    for (size_t k = n; transposed && k-- > 0;) swap_$(x + k * rs, x + (size_t)f[n * n + k] * rs, cols, cs);
}

/* With A = M S M', applies inv(M) if `forward`, and then inv(M') S if `backward`. */
static void solve_symmetric_$($ *x, size_t rs, size_t cs, size_t cols, const $ *f, size_t n, int forward, int backward, $ *spare) {
    const $ *values = f + n * n + n;
    for (size_t j = 0; n > 0 && j < cols; j++)
        for (int half = !forward; half <= backward; half++) {
            $ *column = x + j * cs;
            if (f[n * n] < 0) {
                sweep_$(column, rs, f, n, !half, !half, 0);
                continue;
            }
            for (size_t k = 0; k < n; k++) spare[k] = half ? column[k * rs] / copysign@(sqrt@(fabs@(values[k])), values[k]) : column[k * rs];
            for (size_t k = 0; k < n; k++)
                column[k * rs] = half ? dot_$(f + k * n, 1, spare, 1, NULL, n) : dot_$(f + k, n, spare, 1, NULL, n) / sqrt@(fabs@(values[k]));
        }
}

static void signs_$($ *out, const $ *f, size_t n) {
    for (size_t k = 0; k < n; k++) out[k] = f[n * n] < 0 || f[n * n + n + k] > 0 ? 1 : -1;
}

/* From triangular (0), LU (1) or symmetric (2) factors. A determinant that is not positive is a failure. */
static int logdet_$($ *out, const $ *f, size_t n, int method) {
    int is_negative = 0;
    *out = 0;
    for (size_t k = 0; k < n; k++) {
        int is_spectral = method == 2 && f[n * n] > 0;
        $ pivot = is_spectral ? f[n * n + n + k] : f[k * n + k];
        if (pivot == 0) return 1;
        is_negative ^= (pivot < 0) ^ (method == 1 && (size_t)f[n * n + k] != k);
        *out += (method == 2 && !is_spectral ? 2 : 1) * log@(fabs@(pivot));
    }
    return is_negative;
}

static $ det_$(const $ *a, size_t n, $ *spare) {
    $ product = 1;
    int exponent = 0, more = 0;
    if (lu_$(spare, a, n, spare + n * n + n)) return 0;
    for (size_t k = 0; k < n; k++, exponent += more)
        product = frexp@(product * ((size_t)spare[n * n + k] == k ? 1 : -1) * spare[k * n + k], &more);
    return ldexp@(product, exponent);
}

static $ norm_$(const $ *a, size_t n, size_t step) {
    $ scale = largest_$(a, n, step), squares = 0;
    for (size_t k = 0; scale > 0 && k < n; k++) squares += (a[k * step] / scale) * (a[k * step] / scale);
    return scale * sqrt@(squares);
}

static void rotate_$($ *a, $ *b, size_t n, size_t step, $ cosine, $ sine) {
    for (size_t k = 0; k < n * step; k += step) {
        $ first = a[k];
        a[k] = cosine * first - sine * b[k];
        b[k] = sine * first + cosine * b[k];
    }
}

/* The tangent of the Jacobi rotation that makes {{a, c}, {c, b}} diagonal. */
static $ tangent_$($ a, $ b, $ c) {
    $ ratio = (b - a) / (2 * c);
    return copysign@(1, ratio) / (fabs@(ratio) + hypot@(1, ratio));
}

/* Jacobi's method, on the lower triangle. */
static int eigh_$($ *values, $ *vectors, const $ *a, size_t n, $ *w) {
    int sweeps = 0, turned = 1;
    copy_$(w, a, n, 1, n, n);
    mirror_$(w, n);
    diagonal_$(vectors, NULL, n);
    if (!isfinite(largest_$(w, n * n, 1))) return 1;
    for (; turned && sweeps < 100; sweeps++) {
        turned = 0;
        for (size_t q = 0; q < n; q++)
            for (size_t p = 0; p < q; p++) {
                $ t, cosine;
                if (fabs@(w[p * n + q]) <= epsilon_$() * sqrt@(fabs@(w[p * n + p])) * sqrt@(fabs@(w[q * n + q]))) continue;
                t = tangent_$(w[p * n + p], w[q * n + q], w[p * n + q]);
                cosine = 1 / hypot@(1, t);
                rotate_$(w + p, w + q, n, n, cosine, t * cosine);
                rotate_$(w + p * n, w + q * n, n, 1, cosine, t * cosine);
                rotate_$(vectors + p, vectors + q, n, n, cosine, t * cosine);
                w[p * n + q] = w[q * n + p] = 0;
                turned = 1;
            }
    }
    copy_$(values, w, 0, n + 1, 1, n);
    for (size_t i = 0; i < n; i++)
        for (size_t j = i + 1; j < n; j++)
            if (values[j] < values[i]) swap_$(values + i, values + j, 1, 1), swap_$(vectors + i, vectors + j, n, n);
    return turned;
}

/* Cholesky where that is safe, and else the eigenvectors, a mark and the eigenvalues. */
static int symmetric_$($ *f, const $ *a, size_t n, $ *spare) {
    if (!cholesky_$(f, a, n, 64 * epsilon_$())) {
        size_t k = 0;
        while (k < n && f[k * n + k] * f[k * n + k] > 16384 * epsilon_$() * a[k * n + k]) k++;
        if (k == n || f[k * n + k] * f[k * n + k] > 64 * epsilon_$() * spread_$(f, n, k, 0, spare)) return 0;
    }
    if (lu_$(f, a, n, spare) || eigh_$(f + n * n + n, f, a, n, spare)) return 1;
    f[n * n] = 1;
    return 0;
}

/* Applies the reflection whose vector is 1 and then what is under w[k][k], to rows k and on. */
static void reflect_$($ *x, size_t x_cols, size_t first, const $ *w, size_t rows, size_t cols, size_t k, $ scale) {
    for (size_t j = first; j < x_cols; j++) {
        $ along = x[k * x_cols + j];
        for (size_t i = k + 1; i < rows; i++) along += w[i * cols + k] * x[i * x_cols + j];
        for (size_t i = k; i < rows; i++) x[i * x_cols + j] -= scale * along * (i == k ? 1 : w[i * cols + k]);
    }
}

/* Householder's method, with LAPACK's signs. R is left in the upper triangle of `w`. */
static void householder_$($ *q, $ *w, size_t rows, size_t cols, $ *scales) {
    size_t thin = rows < cols ? rows : cols;
    for (size_t k = 0; k < thin; k++) {
        $ *top = w + k * cols + k, rest = k + 1 < rows ? norm_$(top + cols, rows - k - 1, cols) : 0;
        $ pivot = rest == 0 ? *top : -copysign@(hypot@(*top, rest), *top);
        scales[k] = rest == 0 ? 0 : (pivot - *top) / pivot;
        for (size_t i = 1; rest != 0 && i < rows - k; i++) top[i * cols] /= *top - pivot;
        *top = pivot;
        reflect_$(w, cols, k + 1, w, rows, cols, k, scales[k]);
    }
    for (size_t k = 0; k < rows * thin; k++) q[k] = ($)(k / thin == k % thin);
    for (size_t k = thin; k-- > 0;) reflect_$(q, thin, k, w, rows, cols, k, scales[k]);
}

static void qr_$($ *q, $ *r, const $ *a, size_t rows, size_t cols, $ *spare) {
    copy_$(spare, a, cols, 1, rows, cols);
    householder_$(q, spare, rows, cols, spare + rows * cols);
    triangle_$(r, spare, rows < cols ? rows : cols, cols, 0);
}

/* One-sided Jacobi. A QR step then completes U where singular values are 0. */
static int svd_$($ *u, $ *s, $ *v, const $ *a, size_t rows, size_t cols, $ *w) {
    int wide = rows < cols, sweeps = 0, turned = 1;
    size_t m = wide ? cols : rows, n = wide ? rows : cols;
    $ *left = wide ? v : u, *right = wide ? u : v, scale = largest_$(a, m * n, 1), noise = epsilon_$() * epsilon_$();
    if (!isfinite(scale)) return 1;
    copy_$(w, a, wide ? 1 : cols, wide ? cols : 1, m, n);
    for (size_t k = 0; scale > 0 && k < m * n; k++) w[k] /= scale;
    diagonal_$(right, NULL, n);
    for (; turned && sweeps < 100; sweeps++) {
        turned = 0;
        for (size_t q = 0; q < n; q++)
            for (size_t p = 0; p < q; p++) {
                $ pp = dot_$(w + p, n, w + p, n, NULL, m), qq = dot_$(w + q, n, w + q, n, NULL, m);
                $ pq = dot_$(w + p, n, w + q, n, NULL, m), t, cosine;
                if (pp <= noise * noise || qq <= noise * noise || fabs@(pq) <= 8 * epsilon_$() * sqrt@(pp) * sqrt@(qq)) continue;
                t = tangent_$(pp, qq, pq);
                cosine = 1 / hypot@(1, t);
                rotate_$(w + p, w + q, m, n, cosine, t * cosine);
                rotate_$(right + p, right + q, n, n, cosine, t * cosine);
                turned = 1;
            }
    }
    for (size_t j = 0; j < n; j++) s[j] = scale * norm_$(w + j, m, n);
    for (size_t i = 0; i < n; i++)
        for (size_t j = i + 1; j < n; j++)
            if (s[j] > s[i]) swap_$(s + i, s + j, 1, 1), swap_$(w + i, w + j, m, n), swap_$(right + i, right + j, n, n);
    householder_$(left, w, m, n, w + m * n);
    for (size_t k = 0; k < m * n; k++) left[k] *= w[k % n * (n + 1)] < 0 ? -1 : 1;
    return turned;
}

static int lstsq_$($ *out, const $ *a, const $ *b, size_t rows, size_t cols, size_t count, $ *spare) {
    size_t thin = rows < cols ? rows : cols;
    $ *u = spare, *s = u + rows * thin, *v = s + thin, *rest = v + cols * thin, cutoff;
    if (svd_$(u, s, v, a, rows, cols, rest)) return 1;
    cutoff = ($)(rows + cols - thin) * epsilon_$() * largest_$(s, thin, 1);
    for (size_t k = 0; k < thin; k++) s[k] = s[k] > cutoff ? 1 / s[k] : 0;
    product_$(rest, u, 1, thin, b, count, 1, NULL, thin, rows, count, 0, 0);
    product_$(out, v, thin, 1, rest, count, 1, s, cols, thin, count, 0, 0);
    return 0;
}

static int cofactors_$($ *out, $ *det, const $ *a, size_t n, $ *spare) {
    $ *u = spare, *s = u + n * n, *v = s + n, *rest = v + n * n, sign;
    *det = det_$(a, n, spare);
    if (svd_$(u, s, v, a, n, n, rest)) return 1;
    sign = det_$(u, n, rest) < 0 ? -1 : 1;
    sign *= det_$(v, n, rest) < 0 ? -1 : 1;
    for (size_t i = 0; i < n; i++) {
        rest[i] = sign;
        for (size_t j = 0; j < n; j++) rest[i] *= i == j ? 1 : s[j];
    }
    product_$(out, u, n, 1, v, 1, n, rest, n, n, n, 0, 0);
    return 0;
}

static void multiply_$($ *a, const $ *b, size_t n, $ *spare) {
    product_$(spare, a, n, 1, b, n, 1, NULL, n, n, n, 0, 0);
    copy_$(a, spare, n, 1, n, n);
}

static int power_$($ *out, const $ *a, const i64 *exponent, size_t n, $ *square) {
    $ *spare = square + n * n;
    diagonal_$(out, NULL, n);
    copy_$(square, *exponent < 0 ? out : a, n, 1, n, n);
    if (*exponent < 0 && lu_$(spare, a, n, spare + n * n + n)) return 1;
    if (*exponent < 0) solve_lu_$(square, n, 1, n, spare, n, 0);
    for (i64 rest = *exponent; rest != 0; rest /= 2) {
        if (rest % 2 != 0) multiply_$(out, square, n, spare);
        if (rest / 2 != 0) multiply_$(square, square, n, spare);
    }
    return 0;
}

/* Taylor's series for exp(A / 2^k) - I, which is then squared k times without adding I. */
static int expm_$($ *out, const $ *a, size_t n, $ *spare) {
    $ *term = spare, *rest = spare + n * n, size = norm_$(a, n * n, 1);
    int halvings = 0;
    if (!isfinite(size)) return 1;
    for (; size > ($)0.5; size /= 2) halvings++;
    diagonal_$(term, NULL, n);
    for (size_t k = 0; k < n * n; k++) out[k] = 0;
    for (int order = 1; order <= 16; order++) {
        multiply_$(term, a, n, rest);
        for (size_t k = 0; k < n * n; k++) out[k] += term[k] = ldexp@(term[k], -halvings) / ($)order;
    }
    for (; halvings > 0 && largest_$(out, n * n, 1) < ($)0.5; halvings--) {
        product_$(rest, out, n, 1, out, n, 1, NULL, n, n, n, 0, 0);
        for (size_t k = 0; k < n * n; k++) out[k] = 2 * out[k] + rest[k];
    }
    for (size_t k = 0; k < n; k++) out[k * n + k] += 1;
    for (; halvings > 0; halvings--) multiply_$(out, out, n, rest);
    return 0;
}
