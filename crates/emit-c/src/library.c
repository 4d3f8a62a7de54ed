/* The functions that exported code may call. Only those that it does call are copied into it.
 *
 * A blank line ends each. A name that ends in _$ is a template, and one that ends in _# is its version for integers.
 * Both signs become the type, $MIN and $MAX its limits, and @ the suffix of libm's function for it. Matrices are row-major; `rs` and `cs` are the steps between
 * rows and between columns. A function that returns an int returns 0 unless it fails. */

static int below(i64 index, i64 limit) { return (uint64_t)index < (uint64_t)limit; }

static uint64_t size_#($ a) { return a < 0 ? 0 - (uint64_t)a : (uint64_t)a; }

/* Like all integer arithmetic here, it returns 1 for an overflow and still gives the wrapped result. 2 means that there is none. */
static int fit_#(int is_negative, uint64_t size, $ *out) {
    *out = ($)(is_negative ? 0 - size : size);
    return size > (is_negative ? 0 - (uint64_t)$MIN : (uint64_t)$MAX);
}

static int add_#($ a, $ b, $ *out) {
    *out = ($)((uint64_t)a + (uint64_t)b);
    return b > 0 ? a > $MAX - b : a < $MIN - b;
}

static int sub_#($ a, $ b, $ *out) {
    *out = ($)((uint64_t)a - (uint64_t)b);
    return b < 0 ? a > $MAX + b : a < $MIN + b;
}

static int mul_#($ a, $ b, $ *out) {
    uint64_t x = size_$(a), y = size_$(b);
    return fit_$((a < 0) != (b < 0), x * y, out) || ((x | y) >> 32 && x != 0 && x * y / x != y);
}

static int neg_#($ a, $ *out) { return fit_$(a > 0, size_$(a), out); }

static int abs_#($ a, $ *out) { return fit_$(0, size_$(a), out); }

static int pow_#($ base, $ exponent, $ *out) {
    int overflows = 0;
    for (*out = 1; exponent > 0; exponent /= 2) {
        if (exponent % 2) overflows |= mul_$(*out, base, out);
        if (exponent > 1) overflows |= mul_$(base, base, &base);
    }
    return exponent < 0 ? 2 : overflows;
}

static int quot_#($ a, $ b, $ *out) { return b == 0 ? 2 : fit_$((a < 0) != (b < 0), size_$(a) / size_$(b), out); }

static int rem_#($ a, $ b, $ *out) { return b == 0 ? 2 : fit_$(a < 0, size_$(a) % size_$(b), out); }

static int div_#($ a, $ b, $ *out) {
    int is_negative = (a < 0) != (b < 0);
    return b == 0 ? 2 : fit_$(is_negative, size_$(a) / size_$(b) + (is_negative && size_$(a) % size_$(b)), out);
}

static int mod_#($ a, $ b, $ *out) {
    if (rem_$(a, b, out)) return 2;
    return *out != 0 && (a < 0) != (b < 0) ? add_$(*out, b, out) : 0;
}

static int shr_#($ a, $ b, $ *out) {
    uint64_t signs = a < 0 ? UINT64_MAX : 0;
    *out = ($)((uint64_t)b < 64 ? signs ^ (signs ^ (uint64_t)a) >> b : signs);
    return b < 0 ? 2 : 0;
}

static int shl_#($ a, $ b, $ *out) {
    $ restored = 0;
    *out = ($)((uint64_t)b < 64 ? (uint64_t)a << b : 0);
    return shr_$(*out, b, &restored) ? 2 : restored != a;
}

static uint64_t bits_#($ a) { return (uint64_t)a & UINT64_MAX >> (64 - 8 * sizeof a); }

static $ rotl_#($ a, $ b) {
    uint64_t width = 8 * sizeof a, count = (uint64_t)b % width;
    return ($)(bits_$(a) << count | bits_$(a) >> (width - count) % width);
}

static $ rotr_#($ a, $ b) { return rotl_$(a, ($)(0 - (uint64_t)b)); }

static $ popcount_#($ a) {
    $ count = 0;
    for (uint64_t bits = bits_$(a); bits; bits &= bits - 1) count++;
    return count;
}

static $ clz_#($ a) {
    $ count = 8 * sizeof a;
    for (uint64_t bits = bits_$(a); bits; bits >>= 1) count--;
    return count;
}

static $ ctz_#($ a) { return popcount_$(($)(~(uint64_t)a & ((uint64_t)a - 1))); }

static $ wrap63_#($ a) { return ($)((uint64_t)a << 1) / 2; }

static $ wrapping_neg_#($ a) { return ($)(0 - (uint64_t)a); }

static $ wrapping_abs_#($ a) { return ($)size_$(a); }

static $ min_#($ a, $ b) { return a < b ? a : b; }

static $ max_#($ a, $ b) { return a > b ? a : b; }

static $ min_$($ a, $ b) { return a < b || isnan(a) || (a == b && signbit(a)) ? a : b; }

static $ max_$($ a, $ b) { return a > b || isnan(a) || (a == b && !signbit(a)) ? a : b; }

static $ mod_$($ a, $ b) {
    $ rest = fmod@(a, b);
    return rest == 0 ? copysign@(0, b) : (rest < 0) != (b < 0) ? rest + b : rest;
}

static $ quot_$($ a, $ b) { return b == 0 ? a / b : round@((a - fmod@(a, b)) / b); }

static $ div_$($ a, $ b) {
    $ rest = fmod@(a, b);
    return quot_$(a, b) - ($)(b != 0 && rest != 0 && (rest < 0) != (b < 0));
}

/* The derivative of lgamma of order `order + 1`, by Euler and Maclaurin's formula. */
static double polygamma_above_zero(double x, double order) {
    static const double bernoulli[] = {1. / 6, -1. / 30, 1. / 42, -1. / 30, 5. / 66, -691. / 2730, 7. / 6, -3617. / 510};
    double sum = 0, term;
    for (; x < 12 + order; x++) sum += pow(x, -order - 1);
    term = pow(x, -order - 2) * (order + 1) / 2;
    for (int k = 2; k <= 16; k += 2) {
        sum += bernoulli[k / 2 - 1] * term;
        term *= (order + k) * (order + k + 1) / ((k + 1) * (k + 2) * x * x);
    }
    sum += pow(x, -order - 1) / 2 + (order == 0 ? -log(x) : pow(x, -order) / order);
    return pow(-1, order + 1) * tgamma(order + 1) * sum;
}

static $ polygamma_$($ x, $ order) {
    double reflected;
    if (x > 0) return ($)polygamma_above_zero(x, order);
    if (!(x - floor(x) > 0)) return NAN;
    reflected = polygamma_above_zero(ceil(x) - x, order) - polygamma_above_zero(1.0 - x, order);
    return ($)(polygamma_above_zero(x - floor(x), order) + pow(-1, order + 1.0) * reflected);
}

static void swap_$($ *a, $ *b, size_t count, size_t step) {
    for (size_t k = 0; k < count; k++) {
        $ kept = a[k * step];
        a[k * step] = b[k * step];
        b[k * step] = kept;
    }
}

static void copy_$($ *out, const $ *a, size_t rs, size_t cs, size_t rows, size_t cols) {
    for (size_t i = 0; i < rows; i++)
        for (size_t j = 0; j < cols; j++) out[i * cols + j] = a[i * rs + j * cs];
}

/* With no entries, the identity. */
static void diagonal_$($ *out, const $ *entries, size_t n) {
    for (size_t k = 0; k < n * n; k++) out[k] = k % (n + 1) ? 0 : entries ? entries[k / n] : 1;
}

static void triangle_$($ *out, const $ *a, size_t rows, size_t cols, int lower) {
    for (size_t i = 0; i < rows; i++)
        for (size_t j = 0; j < cols; j++) out[i * cols + j] = (lower ? j <= i : j >= i) ? a[i * cols + j] : 0;
}

static void mirror_$($ *a, size_t n) {
    for (size_t i = 0; i < n; i++)
        for (size_t j = 0; j < i; j++) a[j * n + i] = a[i * n + j];
}

/* Along the middle axis of `before` x `length` x `after`: gathers (0), scatters (1) or adds (2). */
static int pick_$($ *out, const $ *from, const i64 *indices, size_t count, size_t before, size_t length, size_t after, int how) {
    for (size_t k = 0; k < count; k++) {
        if (!below(indices[k], (i64)length)) return 1;
        for (size_t i = 0; i < before; i++)
            for (size_t j = 0; j < after; j++) {
                size_t whole = (i * length + (size_t)indices[k]) * after + j, part = (i * count + k) * after + j;
                if (how == 0) out[part] = from[whole];
                else out[whole] = how == 1 ? from[part] : out[whole] + from[part];
            }
    }
    return 0;
}

/* Sums in blocks, and those with their rounding errors carried along. Any of b and weights may be absent. */
static $ dot_$(const $ *a, size_t a_step, const $ *b, size_t b_step, const $ *weights, size_t n) {
    $ total = 0, error = 0;
    for (size_t k = 0; k < n;) {
        $ block = 0, before = total;
        for (size_t end = n - k < 32 ? n : k + 32; k < end; k++)
            block += (weights ? a[k * a_step] * weights[k] : a[k * a_step]) * (b ? b[k * b_step] : 1);
        if (n <= 32) return block;
        total += block;
        error += (before - (total - (total - before))) + (block - (total - before));
    }
    return isfinite(total) ? total + error : total;
}

/* Replaces `out` if `sign` is 0, and else adds or subtracts. */
static void product_$($ *out, const $ *a, size_t a_rs, size_t a_cs, const $ *b, size_t b_rs, size_t b_cs, const $ *weights,
                      size_t rows, size_t inner, size_t cols, int sign, int symmetric) {
    for (size_t i = 0; i < rows; i++)
        for (size_t j = 0; j < (symmetric ? i + 1 : cols); j++) {
            $ total = dot_$(a + i * a_rs, a_cs, b + j * b_cs, b_rs, weights, inner);
            out[i * cols + j] = sign ? out[i * cols + j] + ($)sign * total : total;
            if (symmetric) out[j * cols + i] = out[i * cols + j];
        }
}

/* The sum (0), product (1), minimum (2) or maximum (3) along the middle axis. */
static int reduce_#($ *out, const $ *a, size_t before, size_t length, size_t after, int how) {
    int overflows = 0;
    for (size_t lane = 0; lane < before * after; lane++) {
        $ total = how < 2 ? ($)how : how == 2 ? ($)$MAX : ($)$MIN;
        for (size_t k = 0; k < length; k++) {
            $ x = a[(lane / after * length + k) * after + lane % after];
            if (how > 1) total = how == 2 ? min_$(total, x) : max_$(total, x);
            else overflows |= how == 0 ? add_$(total, x, &total) : mul_$(total, x, &total);
        }
        out[lane] = total;
    }
    return overflows;
}

static int reduce_$($ *out, const $ *a, size_t before, size_t length, size_t after, int how) {
    for (size_t lane = 0; lane < before * after; lane++) {
        const $ *x = a + lane / after * length * after + lane % after;
        $ total = how == 0 ? dot_$(x, after, NULL, 0, NULL, length) : how == 1 ? 1 : how == 2 ? INFINITY : -INFINITY;
        for (size_t k = 0; how > 0 && k < length; k++)
            total = how == 1 ? total * x[k * after] : how == 2 ? min_$(total, x[k * after]) : max_$(total, x[k * after]);
        out[lane] = total;
    }
    return 0;
}

static int is_nan_#($ a) { return (void)a, 0; }

static int is_nan_$($ a) { return isnan(a); }

static void extreme_$(i64 *out, const $ *a, size_t before, size_t length, size_t after, int greatest) {
    for (size_t lane = 0; lane < before * after; lane++) {
        const $ *x = a + lane / after * length * after + lane % after;
        size_t best = 0;
        for (size_t k = 1; k < length && !is_nan_$(x[best * after]); k++)
            if (is_nan_$(x[k * after]) || (greatest ? x[k * after] > x[best * after] : x[k * after] < x[best * after])) best = k;
        out[lane] = (i64)best;
    }
}

static int cumsum_#($ *out, const $ *a, size_t before, size_t length, size_t after) {
    int overflows = 0;
    for (size_t k = 0; k < before * length * after; k++) overflows |= add_$(k / after % length ? out[k - after] : 0, a[k], &out[k]);
    return overflows;
}

static int cumsum_$($ *out, const $ *a, size_t before, size_t length, size_t after) {
    for (size_t lane = 0; lane < before * after; lane++) {
        double total = 0, error = 0;
        for (size_t k = 0, at = lane / after * length * after + lane % after; k < length; k++, at += after) {
            double earlier = total;
            total += a[at];
            error += (earlier - (total - (total - earlier))) + (a[at] - (total - earlier));
            out[at] = ($)(isfinite(total) ? total + error : total);
        }
    }
    return 0;
}

/* NaN comes last, and equal elements keep their order. */
static int precedes_$(const $ *x, size_t step, i64 i, i64 j) {
    $ a = x[(size_t)i * step], b = x[(size_t)j * step];
    return a < b || (!(b < a) && (is_nan_$(a) == is_nan_$(b) ? i < j : is_nan_$(b)));
}

/* Heapsort. It gives the values or the indices, whichever is asked for. */
static void sort_$($ *values, i64 *indices, const $ *a, size_t before, size_t length, size_t after, i64 *order) {
    for (size_t lane = 0; lane < before * after; lane++) {
        size_t first = lane / after * length * after + lane % after, start = length / 2, end = length;
        for (size_t k = 0; k < length; k++) order[k] = (i64)k;
        while (end > 1) {
            if (start > 0) start--;
            else swap_i64(order, order + --end, 1, 1);
            for (size_t root = start, child; (child = 2 * root + 1) < end; root = child) {
                if (child + 1 < end && precedes_$(a + first, after, order[child], order[child + 1])) child++;
                if (!precedes_$(a + first, after, order[root], order[child])) break;
                swap_i64(order + root, order + child, 1, 1);
            }
        }
        for (size_t k = 0; k < length; k++) {
            if (values) values[first + k * after] = a[first + (size_t)order[k] * after];
            else indices[first + k * after] = order[k];
        }
    }
}

static uint64_t mix(uint64_t bits) {
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

static uint64_t weyl(uint64_t start, uint64_t steps) { return start + steps * UINT64_C(0x9e3779b97f4a7c15); }

static uint64_t random_bits(i64 seed, uint64_t purpose, size_t position) {
    uint64_t offset = mix(weyl(mix((uint64_t)seed), purpose));
    return mix(mix(weyl(offset, position)) ^ mix(~offset));
}

static double fraction(uint64_t bits) { return (double)(bits >> 11) * 0x1p-53; }

static void uniform_$($ *out, const i64 *seed, size_t n) {
    int digits = sizeof($) == 4 ? 24 : 53;
    for (size_t k = 0; k < n; k++) out[k] = ldexp@(($)(random_bits(*seed, 1, k) >> (64 - digits)), -digits);
}

/* Marsaglia and Tsang's ziggurat, whose layers have these widths. */
static double normal_sample(uint64_t bits, const f64 *widths) {
    for (;; bits = mix(weyl(bits, 2))) {
        const f64 *width = widths + bits % 256;
        double x = (2 * fraction(bits) - 1) * width[0], bottom, top;
        if (fabs(x) < width[1]) return x;
        for (uint64_t k = 1; width == widths; k += 2) {
            double excess = -log(1 - fraction(mix(weyl(bits, k)))) / widths[1];
            if (-2 * log(1 - fraction(mix(weyl(bits, k + 1)))) > excess * excess) return copysign(widths[1] + excess, x);
        }
        bottom = exp(-0.5 * width[0] * width[0]);
        top = exp(-0.5 * width[1] * width[1]);
        if (bottom + fraction(mix(weyl(bits, 1))) * (top - bottom) < exp(-0.5 * x * x)) return x;
    }
}

static void normal_$($ *out, const i64 *seed, size_t n, const f64 *widths) {
    for (size_t k = 0; k < n; k++) out[k] = ($)normal_sample(random_bits(*seed, 2, k), widths);
}

static void permutation_i64(i64 *out, const i64 *seed, size_t n) {
    for (size_t k = 0; k < n; k++) {
        uint64_t bits = random_bits(*seed, 3, k), count = k + 1;
        out[k] = (i64)k;
        swap_i64(out + k, out + (((bits >> 32) * count + ((bits & 0xffffffff) * count >> 32)) >> 32), 1, 1);
    }
}

static $ epsilon_$(void) { return sizeof($) == 4 ? 0x1p-23f : 0x1p-52f; }

static int is_outside_#(const $ *a, size_t n, const f64 *low, const f64 *high) {
    for (size_t k = 0; k < n; k++)
        if (!((f64)a[k] >= *low && (f64)a[k] <= *high)) return 1;
    return 0;
}

static int is_outside_$(const $ *a, size_t n, const f64 *low, const f64 *high) {
    for (size_t k = 0; k < n; k++)
        if (!(a[k] >= ($)*low && a[k] <= ($)*high)) return 1;
    return 0;
}

static int is_off_grid_$(const $ *a, size_t n, const f64 *step) {
    for (size_t k = 0; k < n; k++)
        if (*step == 0 ? !isfinite((f64)a[k]) : fmod((f64)a[k], *step) != 0) return 1;
    return 0;
}

static int has_fraction_$(const $ *a, size_t n) {
    for (size_t k = 0; k < n; k++)
        if (a[k] - floor@(a[k]) != 0) return 1;
    return 0;
}

static int has_strays_$(const $ *a, size_t rows, size_t cols, int below_diagonal, int above_diagonal) {
    for (size_t i = 0; i < rows; i++)
        for (size_t j = 0; j < cols; j++)
            if (((below_diagonal && j < i) || (above_diagonal && j > i)) && a[i * cols + j] != 0) return 1;
    return 0;
}

static $ largest_$(const $ *a, size_t n, size_t step) {
    $ largest = 0;
    for (size_t k = 0; k < n; k++) largest = max_$(largest, fabs@(a[k * step]));
    return largest;
}

static int is_asymmetric_#(const $ *a, size_t n) {
    for (size_t k = 0; k < n * n; k++)
        if (a[k] != a[k % n * n + k / n]) return 1;
    return 0;
}

static int is_asymmetric_$(const $ *a, size_t n) {
    for (size_t i = 0; i < n; i++)
        for (size_t j = 0; j < i; j++) {
            $ size = max_$(fabs@(a[i * n + j]), sqrt@(fabs@(a[i * n + i])) * sqrt@(fabs@(a[j * n + j])));
            if (a[i * n + j] != a[j * n + i] && !(fabs@(a[i * n + j] - a[j * n + i]) <= sqrt@(epsilon_$()) * size)) return 1;
        }
    return 0;
}

static int is_skewed_$(const $ *a, size_t rows, size_t cols) {
    $ tolerance = (sizeof($) == 4 ? 64 : 1024) * epsilon_$() * sqrt@(($)rows);
    for (size_t i = 0; i < cols; i++)
        for (size_t j = 0; j <= i; j++)
            if (!(fabs@(dot_$(a + i, cols, a + j, cols, NULL, rows) - ($)(i == j)) <= tolerance)) return 1;
    return 0;
}

/* L and U, then the row that each step swapped with. A pivot that is only rounding errors is a failure. */
static int lu_$($ *f, const $ *a, size_t n) {
    copy_$(f, a, n, 1, n, n);
    for (size_t k = 0; k < n; k++) {
        size_t best = k;
        $ cancelled = 0;
        for (size_t i = k + 1; i < n; i++)
            if (fabs@(f[i * n + k]) > fabs@(f[best * n + k])) best = i;
        f[n * n + k] = ($)best;
        swap_$(f + k * n, f + best * n, n, 1);
        for (size_t j = 0; j < k; j++) cancelled += fabs@(f[k * n + j] * f[j * n + k]);
        if (fabs@(f[k * n + k]) - 4 * epsilon_$() * cancelled <= 0) return 1;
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
    if (lu_$(spare, a, n)) return 0;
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
    if (!cholesky_$(f, a, n, 64 * epsilon_$())) return 0;
    if (lu_$(f, a, n) || eigh_$(f + n * n + n, f, a, n, spare)) return 1;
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

static int cofactors_$($ *out, const $ *a, size_t n, $ *spare) {
    $ *u = spare, *s = u + n * n, *v = s + n, *rest = v + n * n, sign;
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
    if (*exponent < 0 && lu_$(spare, a, n)) return 1;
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
