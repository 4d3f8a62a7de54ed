/* The same random numbers as the runtime draws. */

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
