#include <Eigen/Dense>
using namespace Eigen;

extern "C" void run(const double *samples, long m, long d, double *distance) {
  const Map<const MatrixXd> X(samples, d, m);
  const VectorXd mean = X * VectorXd::Constant(m, 1.0 / m);
  const MatrixXd centred = X.colwise() - mean;
  const MatrixXd precision = (centred * centred.transpose() / (m - 1)).inverse();
  Map<RowVectorXd>(distance, m) = (precision * centred).cwiseProduct(centred).colwise().sum();
}
