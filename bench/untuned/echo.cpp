#include <Eigen/Dense>
using namespace Eigen;

extern "C" void run(const double *far, const double *heard, long n, long taps, double *w_out, double *residual) {
  VectorXd w = VectorXd::Zero(taps);
  for (long t = 0; t + taps <= n; t++) {
    const Map<const VectorXd> u(far + t, taps);
    residual[t] = heard[t + taps - 1] - w.dot(u);
    w += 0.1 * residual[t] / (1e-6 + u.squaredNorm()) * u;
  }
  Map<VectorXd>(w_out, taps) = w;
}
