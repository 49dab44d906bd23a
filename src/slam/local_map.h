#pragma once

#include "slam/view_match.h"
#include "volume/map/map.h"

namespace tsdf {

struct KeyFrame {
  DownsampledFrame downsampled;
  Pose world_from_sensor;
  /// This is made when it is first needed.
  mutable std::optional<Outline> outline{};
};

/// The surroundings of a sensor, as the sum of some key frames at three resolutions. Its size is
/// bounded, and its voxels follow the size of the scene.
class LocalMap {
 public:
  enum Level : uint8_t { kFine, kCoarse, kWide, kLevels };

  explicit LocalMap(MapOptions options) : options_(std::move(options)) {}

  /// Makes the voxels suit the frames lately. Call it for every frame that is not lost.
  void followScale(double depth_m);
  /// Whether a frame at that pose would show something new.
  [[nodiscard]] bool wants(const Pose& world_from_sensor) const;
  /// Also drops the key frames that are no longer needed.
  void add(KeyFrame key);
  void clear();
  /// The levels hold no colour until this is called, since most recordings never need it.
  void takeColors();

  [[nodiscard]] const std::vector<KeyFrame>& keyFrames() const { return key_frames_; }
  /// These need a key frame.
  [[nodiscard]] Map& at(Level level);
  [[nodiscard]] double voxelM(Level level) const;
  [[nodiscard]] double typicalDepthM() const { return scale_m_; }
  [[nodiscard]] const KeyFrame& nearestTo(const Pose& world_from_sensor) const;

  /// The poses of up to `count` key frames that look most like the downsampled frame.
  [[nodiscard]] std::vector<Pose> posesOfLookalikes(const DownsampledFrame& downsampled,
                                                    size_t count) const;

 private:
  void dropLevels();
  void drop(const std::vector<bool>& is_dropped);
  [[nodiscard]] std::vector<bool> leastUseful() const;

  MapOptions options_;
  std::vector<KeyFrame> key_frames_;
  /// The depth that the voxels suit, and a running mean of the frames' own.
  double scale_m_ = 0;
  double recent_depth_m_ = 0;
  /// A level is brought up to date only when it is asked for. It holds the first so many key
  /// frames.
  std::array<std::unique_ptr<Map>, kLevels> levels_;
  std::array<size_t, kLevels> frames_held_{};
  bool has_colors_ = false;
};

}  // namespace tsdf
