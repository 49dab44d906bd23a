#include "support/recordings.h"

#include "base/parallel.h"
#include "pipeline/demo/room.h"
#include "slam/downsampled_frame.h"

namespace tsdf {

Pose stepInRoom(double step) {
  const double angle = 0.07 * step;
  const Double3 outward{std::cos(angle), std::sin(angle), 0};
  return lookAt(outward * 1.3 + Double3{0, -0.2, 1.5 + 0.1 * std::sin(3 * angle)}, outward * -0.7,
                {0, 0, 1});
}

std::vector<Shot> shotsOf(const Scene& scene, const std::vector<Pose>& poses, bool exact) {
  std::vector<Shot> shots(poses.size());
  parallelFor(shots.size(), [&](size_t i) {
    shots[i] = takeShot(scene, kHandCamera, poses[i], exact ? std::nullopt : std::optional(i));
  });
  return shots;
}

std::vector<Shot> walkInRoom(int steps, bool exact) {
  std::vector<Pose> poses(steps);
  for (int step = 0; step < steps; ++step) poses[step] = stepInRoom(step);
  return shotsOf(furnishedRoom(), poses, exact);
}

double gapM(const Pose& a, const Pose& b) { return displacementM(a, b, 1); }

}  // namespace tsdf
