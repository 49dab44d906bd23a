// Tests many balls against a bumpy wall in a kernel of its own, and holds the answers against those
// of a volume on the CPU. Exit status: 0 if every bit agrees, 77 with no GPU, and 1 otherwise.

#include <tsdf/volume.h>

#include <cmath>
#include <cstring>
#include <iostream>
#include <random>

#include "checker.h"

namespace {

// Far from the origin, as a map in UTM coordinates is.
constexpr double kEastM = 500000;
constexpr double kNorthM = 4000000;

void fuseWall(tsdf::Volume& volume) {
  constexpr int kWidth = 320;
  constexpr int kHeight = 240;
  std::vector<float> depth_m;
  for (int row = 0; row < kHeight; ++row) {
    for (int column = 0; column < kWidth; ++column) {
      depth_m.push_back(
          static_cast<float>(2 + 0.1 * std::sin(column / 20.0) * std::cos(row / 15.0)));
    }
  }
  tsdf::DepthImage image(depth_m.data(), kWidth, kHeight);
  image.intrinsics = {260, 260, 159.5, 119.5};
  image.world_from_camera.rows[1][3] = kNorthM;
  for (int step = 0; step < 3; ++step) {
    image.world_from_camera.rows[0][3] = kEastM + 0.013 * step;
    volume.integrate(image);
  }
}

std::vector<Ball> scatterBalls() {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): every run is the same.
  std::uniform_real_distribution<double> within(-1, 1);
  std::vector<Ball> balls(200000);
  for (Ball& ball : balls) {
    ball = {kEastM + within(random), kNorthM + within(random), 1.5 + within(random), 0.25F};
  }
  return balls;
}

template <typename Answer>
bool sameBits(const Answer& a, const Answer& b) {
  // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): the bits are what is compared.
  return std::memcmp(&a, &b, sizeof a) == 0;
}

}  // namespace

int main() try {
  tsdf::VolumeSettings settings;
  settings.voxel_size_m = 0.02;
  settings.free_space = true;
  tsdf::ClearanceOptions options;
  options.max_distance_m = 0.5;
  options.unknown_is_obstacle = true;
  tsdf::Volume on_gpu(settings);
  if (on_gpu.backend() != tsdf::BackendKind::kCuda) {
    std::cerr << "there is no usable GPU\n";
    return 77;
  }
  fuseWall(on_gpu);
  const std::vector<Ball> balls = scatterBalls();
  const std::vector<Contact> contacts =
      findContacts(on_gpu.clearanceView(options), on_gpu.deviceView(), balls);

  tsdf::Volume on_cpu(settings, tsdf::BackendKind::kCpu);
  fuseWall(on_cpu);
  std::vector<std::array<double, 3>> centres_m;
  centres_m.reserve(balls.size());
  for (const Ball& ball : balls) centres_m.push_back({ball.x_m, ball.y_m, ball.z_m});
  const std::vector<tsdf::Sample> expected = on_cpu.query(centres_m);
  const std::vector<tsdf::Clearance> clearances = on_cpu.clearance(centres_m, options);

  size_t observed = 0;
  size_t touching = 0;
  size_t different = 0;
  for (size_t i = 0; i < balls.size(); ++i) {
    const bool touches = clearances[i].distance_m < balls[i].radius_m;
    observed += clearances[i].state != tsdf::Occupancy::kUnknown ? 1 : 0;
    touching += touches ? 1 : 0;
    different += sameBits(contacts[i].sample, expected[i]) &&
                         sameBits(contacts[i].clearance, clearances[i]) &&
                         contacts[i].touches == touches
                     ? 0
                     : 1;
  }
  std::cout << balls.size() << " balls: " << observed << " in observed space, " << touching
            << " touching, " << different << " different from the host's answer\n";
  return different == 0 && touching > 0 && touching < balls.size() ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 1;
}
