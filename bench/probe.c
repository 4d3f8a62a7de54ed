/* Measures what this machine can do at best. Build with -O2 -march=native -fopenmp.
 *
 * With no argument, prints all cores' operations a second in each arithmetic, counting a
 * multiply-add as two, and the seconds of a multiply-add that waits for the one before.
 * With a number of bytes, prints the bytes a second at which all cores read that much again and again. */
#include <omp.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#ifdef __x86_64__
#include <immintrin.h>
#endif

#if defined __AVX512F__
#define WIDTH 64
#elif defined __AVX__
#define WIDTH 32
#else
#define WIDTH 16
#endif
typedef double Doubles __attribute__((vector_size(WIDTH)));
typedef float Floats __attribute__((vector_size(WIDTH)));
typedef long long Words __attribute__((vector_size(WIDTH)));

/* Keeps a value in a register, and the compiler from reasoning about it. */
#ifdef __x86_64__
#define OPAQUE(value) __asm__ volatile("" : "+v"(value))
#else
#define OPAQUE(value) __asm__ volatile("" : "+w"(value))
#endif

enum { ROUNDS = 200000, SUMS = 12, STREAMS = 4 };

/* Defines `name`, which applies `step` to `count` independent sums and returns the operations done. */
#define KERNEL(name, Type, count, lanes, step)                                  \
  static double name(void) {                                                    \
    Type a = {0}, b = {0}, sums[count] = {0};                                   \
    OPAQUE(b);                                                                  \
    for (int round = 0; round < ROUNDS; round++) {                              \
      _Pragma("GCC unroll 12") for (int i = 0; i < count; i++) {                \
        Type sum = sums[i];                                                     \
        OPAQUE(a);                                                              \
        sum = step;                                                             \
        OPAQUE(sum);                                                            \
        sums[i] = sum;                                                          \
      }                                                                         \
    }                                                                           \
    return 2.0 * ROUNDS * count * (lanes);                                      \
  }

static inline Words add_common_bits(Words sum, Words a, Words b) {
#ifdef __AVX512VPOPCNTDQ__
  return sum + _mm512_popcnt_epi64(a & b);
#else
  for (int i = 0; i < WIDTH / 8; i++) sum[i] += __builtin_popcountll(a[i] & b[i]);
  return sum;
#endif
}

KERNEL(in_f64, Doubles, SUMS, WIDTH / 8, sum + a * b)
KERNEL(in_f32, Floats, SUMS, WIDTH / 4, sum + a * b)
KERNEL(in_bits, Words, SUMS, WIDTH * 8, add_common_bits(sum, a, b))
KERNEL(in_chain, double, 1, 1, sum * a + b)
#if defined __AVX512VNNI__
KERNEL(in_bytes, Words, SUMS, WIDTH, _mm512_dpbusd_epi32(sum, a, b))
#elif defined __AVX512BW__
KERNEL(in_bytes, Words, SUMS, WIDTH / 2, _mm512_add_epi32(sum, _mm512_madd_epi16(a, b)))
#elif defined __AVXVNNI__
KERNEL(in_bytes, Words, SUMS, WIDTH, _mm256_dpbusd_avx_epi32(sum, a, b))
#elif defined __AVX2__ && !defined __AVX512F__
KERNEL(in_bytes, Words, SUMS, WIDTH / 2, _mm256_add_epi32(sum, _mm256_madd_epi16(a, b)))
#else
#define in_bytes in_f32
#endif

static Words *memory;
static size_t stream_length;

/* Reads this thread's share of `memory`, in several streams so that the prefetchers stay busy. */
static double read_share(void) {
  const Words *share = memory + omp_get_thread_num() * STREAMS * stream_length;
  const size_t bytes = STREAMS * stream_length * WIDTH, passes = 1 + 50000000 / bytes;
  for (size_t pass = 0; pass < passes; pass++)
    for (size_t i = 0; i < stream_length; i++)
      _Pragma("GCC unroll 4") for (int stream = 0; stream < STREAMS; stream++) {
        Words loaded = share[stream * stream_length + i];
        OPAQUE(loaded);
      }
  return (double)passes * bytes;
}

static double best_rate(double (*work)(void), int threads) {
  double best = 0;
  for (const double end = omp_get_wtime() + 0.2; omp_get_wtime() < end;) {
    double done = 0;
    const double start = omp_get_wtime();
#pragma omp parallel num_threads(threads) reduction(+ : done)
    done += work();
    const double rate = done / (omp_get_wtime() - start);
    if (rate > best) best = rate;
  }
  return best;
}

int main(int count, char **arguments) {
  const int cores = omp_get_max_threads();
  if (count > 1) {
    /* An odd length keeps the streams in different sets of the cache. */
    stream_length = strtoull(arguments[1], NULL, 10) / (cores * STREAMS * WIDTH) | 1;
    const size_t bytes = stream_length * cores * STREAMS * WIDTH;
    if (!(memory = aligned_alloc(WIDTH, bytes))) return perror("probe"), 1;
    memset(memory, 1, bytes);
    printf("%g\n", best_rate(read_share, cores));
    return 0;
  }
  printf("{\"cores\": %d, \"latency\": %g, ", cores, 2 / best_rate(in_chain, 1));
  printf("\"rates\": {\"f64\": %g, \"f32\": %g, ", best_rate(in_f64, cores), best_rate(in_f32, cores));
  printf("\"8-bit\": %g, \"1-bit\": %g}}\n", best_rate(in_bytes, cores), best_rate(in_bits, cores));
}
