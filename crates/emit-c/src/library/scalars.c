/* Arithmetic that C lacks. */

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

/* Subtracting scales down the error of the quotient. */
static $ sigmoid_$($ x) {
    $ small = exp@(-fabs@(x)), top = x > 0 ? 1 : small;
    return top - top * (small / (1 + small));
}
