#include <tsdf/source.h>

#include <algorithm>
#include <cmath>
#include <iostream>

namespace {

constexpr int kWidth = 160;
constexpr int kHeight = 120;
constexpr int kFrames = 12;
constexpr double kStepM = 0.02;

/// Stands in for a driver: a depth camera that slides to the right through an empty room. It does
/// not tell where it is.
class SlidingCamera : public tsdf::Source {
 public:
  std::optional<tsdf::SourceFrame> next() override {
    if (taken_ == kFrames) return std::nullopt;
    tsdf::DepthImage image(depth_m_.data(), kWidth, kHeight);
    image.intrinsics = {100, 100, 79.5, 59.5};
    render(image.intrinsics, kStepM * taken_++);
    return image;
  }

 private:
  /// The room is 2 m wide and 1.6 m high, and its far wall is 2 m away.
  void render(const tsdf::Intrinsics& camera, double right_m) {
    for (int row = 0; row < kHeight; ++row) {
      for (int column = 0; column < kWidth; ++column) {
        const double x = (column - camera.cx) / camera.fx;
        const double y = (row - camera.cy) / camera.fy;
        const double to_side_m = (std::copysign(1.0, x) - right_m) / x;
        depth_m_[row * kWidth + column] =
            static_cast<float>(std::min({to_side_m, 0.8 / std::fabs(y), 2.0}));
      }
    }
  }

  std::vector<float> depth_m_ = std::vector<float>(std::size_t{kWidth} * kHeight);
  int taken_ = 0;
};

}  // namespace

int main() {
  try {
    tsdf::FuseOptions options;
    options.voxel_size_m = 0.02;
    options.track = true;
    SlidingCamera camera;
    const tsdf::FusedDatasets fused = tsdf::fuse(camera, options);
    fused.volume.saveMesh("room.ply");

    const double found_m = fused.trajectory.back().world_from_sensor.rows[0][3];
    const double true_m = kStepM * (kFrames - 1);
    std::cout << fused.text << "It moved " << true_m << " m; tracking found " << found_m << " m.\n";
    return std::fabs(found_m - true_m) < 0.01 ? 0 : 1;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
