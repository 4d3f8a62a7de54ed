#include <Eigen/Geometry>
#include <vector>
using namespace Eigen;

extern "C" void run(const double *angles, long poses, long joints, const double *length, const double *twist,
                    const double *offset, double *position) {
  std::vector<Isometry3d> fixed;
  for (long j = 0; j < joints; j++)
    fixed.push_back(Translation3d(length[j], 0, offset[j]) * AngleAxisd(twist[j], Vector3d::UnitX()));
  for (long p = 0; p < poses; p++) {
    Isometry3d T = Isometry3d::Identity();
    for (long j = 0; j < joints; j++) T = T * AngleAxisd(angles[p * joints + j], Vector3d::UnitZ()) * fixed[j];
    Map<Vector3d>{position + 3 * p} = T.translation();
  }
}
