#pragma once

#include <optional>

#include "base/message.h"
#include "volume/frames/pose.h"

namespace tsdf {

struct ListedPose {
  Pose pose;
  /// False where the file says that tracking was lost, with numbers that are not finite.
  bool valid = true;
  std::optional<double> time_s{};
  /// The pose's own file, if each pose has one, or else the frame's name, if its line has one.
  Path file{};
  /// The frame's number, if the pose's line has one.
  std::optional<uint64_t> number{};
  /// The quaternion, if it was read in the order x, y, z, w, so that it can be reordered.
  std::optional<Quaternion> as_xyzw{};
};

/// The poses of a file, in its order.
struct PoseList {
  std::string name;
  std::vector<ListedPose> poses;
  /// Whether each line names its frame. Such a list may leave frames out.
  bool names_frames = false;
  /// The files in a folder of poses that are not poses.
  std::vector<Path> left_out{};

  [[nodiscard]] bool hasTimes() const { return !poses.empty() && poses.front().time_s; }
};

/// Poses at any time. It is made from a whole trajectory that has times.
class Timeline {
 public:
  Timeline(const PoseList& trajectory, double max_gap_s);

  /// The pose, or else why there is none.
  struct Answer {
    std::optional<Pose> pose;
    Message obstacle;
  };
  [[nodiscard]] Answer at(double time_s) const;
  /// Whether a pose lies between these times, and at neither. They may come in either order.
  [[nodiscard]] bool hasPoseBetween(double time_s, double other_s) const;
  /// The valid poses, each after its time, in order of time.
  [[nodiscard]] const std::vector<std::pair<double, Pose>>& poses() const { return poses_; }

 private:
  std::vector<std::pair<double, Pose>> poses_;
  double max_gap_s_;
};

/// A pose from a position and a quaternion of any length near 1. Throws InputError otherwise.
ListedPose poseFromQuaternion(Double3 position_m, const Quaternion& rotation,
                              const std::string& where);

/// What numbers that were read as x, y, z, w mean if they are w, x, y, z.
constexpr Quaternion withWFirst(const Quaternion& read) {
  return {read.xyz.x, {read.xyz.y, read.xyz.z, read.w}};
}

/// A pose from 12 or 16 numbers by rows. Throws InputError if it is not rigid.
ListedPose poseFromMatrix(std::span<const double> numbers, const std::string& where);

}  // namespace tsdf
