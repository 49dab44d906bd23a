#pragma once

#include <string>

#include <cstring>
#include "rules/poses/rigid.h"
#include "tsdf/frames.h"

namespace tsdf {

inline Transform transformOf(const Pose& pose) {
  const auto& [rows, shift] = pose;
  return {{{rows.x.x, rows.x.y, rows.x.z, shift.x},
           {rows.y.x, rows.y.y, rows.y.z, shift.y},
           {rows.z.x, rows.z.y, rows.z.z, shift.z},
           {0, 0, 0, 1}}};
}

inline Pose poseOf(const Transform& transform) {
  std::array<double, 12> rows{};
  std::memcpy(rows.data(), transform.rows, sizeof rows);
  return Pose::fromRows(rows);
}

/// The result has unit length.
Quaternion quaternionOf(const Mat3<double>& rotation);
/// A quaternion within 1e-10 of that one, whose rotation() gives the same quaternion again. A pose
/// with such a rotation keeps its bits in a file of quaternions.
Quaternion repeatableQuaternionOf(const Mat3<double>& rotation);

/// Throws InputError, starting with `where`, unless the pose is finite and rigid to within what
/// real data shows.
void requireRigid(const Pose& pose, const std::string& where);

/// The pose a `fraction` of the way from `a` to `b`, turning at a steady rate.
Pose interpolate(const Pose& a, const Pose& b, double fraction);

/// So many times a small motion, which may be more than once or backwards.
Pose scaledMotion(const Pose& motion, double times);
/// The same pose with a rotation that is orthonormal again.
Pose rigid(const Pose& pose);

/// A camera (x right, y down, z forward) at `eye_m` that faces `target_m`.
Pose lookAt(Double3 eye_m, Double3 target_m, Double3 up);

}  // namespace tsdf
