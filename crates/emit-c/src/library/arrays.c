/* Moving, multiplying, reducing and sorting arrays. */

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
