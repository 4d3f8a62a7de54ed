/* Checks of declared facts. Each returns whether the fact is false. */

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
