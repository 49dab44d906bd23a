#pragma once

namespace tsdf {

/// The direction that points up: one of the six axes, or any other that is not zero.
struct UpAxis {
  double x = 0;
  double y = 0;
  double z = 1;

  static const UpAxis kX;
  static const UpAxis kY;
  static const UpAxis kZ;
  static const UpAxis kMinusX;
  static const UpAxis kMinusY;
  static const UpAxis kMinusZ;

  friend bool operator==(const UpAxis& a, const UpAxis& b) {
    return a.x == b.x && a.y == b.y && a.z == b.z;
  }
  friend bool operator!=(const UpAxis& a, const UpAxis& b) { return !(a == b); }
};

inline const UpAxis UpAxis::kX{1, 0, 0};
inline const UpAxis UpAxis::kY{0, 1, 0};
inline const UpAxis UpAxis::kZ{0, 0, 1};
inline const UpAxis UpAxis::kMinusX{-1, 0, 0};
inline const UpAxis UpAxis::kMinusY{0, -1, 0};
inline const UpAxis UpAxis::kMinusZ{0, 0, -1};

}  // namespace tsdf
