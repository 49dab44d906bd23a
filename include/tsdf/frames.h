#pragma once

// The depth images and clouds that a volume takes. They point at your memory and own none of it.

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "tsdf/detail/matrix_size.h"
#include "tsdf/sensor.h"

/// A `cudaStream_t` points to one of these.
struct CUstream_st;  // NOLINT(readability-identifier-naming): the name is CUDA's.

namespace tsdf {

/// A rotation and a translation in metres, as a 4x4 matrix. The default is the identity.
struct Transform {
  double rows[4][4] = {{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}, {0, 0, 0, 1}};

  /// From a 4x4 or 3x4 matrix with `matrix(row, column)`, `rows` and `cols`: Eigen::Isometry3d,
  /// cv::Matx44f, cv::Mat1d and the like. Another size does not compile, or throws InputError if
  /// the size is known only at run time.
  template <typename Matrix, typename = std::enable_if_t<detail::SizeOf<Matrix>::kMayBeAPose>>
  static Transform from(const Matrix& matrix) {
    Transform transform;
    const int given_rows = detail::rowsOfPose(matrix);
    for (int row = 0; row < given_rows; ++row) {
      for (int column = 0; column < 4; ++column) transform.rows[row][column] = matrix(row, column);
    }
    return transform;
  }
};

/// Where the arrays of a frame or of a query lie. The default is host memory.
///
/// Device memory needs a volume on the same GPU. A call first waits for the work queued on
/// `stream`, and is done with the memory when it returns.
struct Memory {
  bool on_device = false;
  CUstream_st* stream = nullptr;  ///< Null is CUDA's legacy default stream.

  static Memory device(CUstream_st* stream = nullptr) { return {true, stream}; }
};

/// The bytes of one colour. Alpha is ignored.
enum class ColorFormat : std::uint8_t { kRgb, kBgr, kRgba, kBgra };

enum class DepthFormat : std::uint8_t { kUint16, kFloat32 };

/// How a lens bends rays, in OpenCV's terms. The default bends none.
struct Distortion {
  /// k1, k2, p1, p2, k3, k4, k5 and k6; or for a fisheye k1, k2, k3 and k4.
  std::array<double, 8> terms{};
  bool is_fisheye = false;
};

/// A colour camera of its own, beside the depth camera.
struct ColorCamera {
  int width = 0;
  int height = 0;
  /// Left at 0, they are the depth camera's with its lens, scaled to this size.
  Intrinsics intrinsics{};
  Distortion distortion{};
  Transform depth_from_color{};
};

/// One posed image of depths along the camera's z axis. 0 is no reading; so are 65535 in 16 bits,
/// and floats that are negative or not finite.
struct DepthImage {
  DepthImage() = default;
  DepthImage(const std::uint16_t* depth_mm, int columns, int rows)
      : depth(depth_mm), width(columns), height(rows) {}
  DepthImage(const float* depth_m, int columns, int rows)
      : depth(depth_m), format(DepthFormat::kFloat32), width(columns), height(rows) {}

  const void* depth = nullptr;
  DepthFormat format = DepthFormat::kUint16;
  int width = 0;
  int height = 0;
  /// The bytes from one row to the next. Here and below, a stride of 0 means no gaps.
  std::size_t row_stride_bytes = 0;
  /// The stored value of one metre. 0 means 1000 for 16 bits, and 1 for floats.
  double units_per_m = 0;

  /// Null, or an image of the same size from the same camera, unless there is a `color_camera`.
  const std::uint8_t* colors = nullptr;
  ColorFormat color_format = ColorFormat::kRgb;
  std::size_t color_row_stride_bytes = 0;

  Intrinsics intrinsics;
  Transform world_from_camera;
  /// Depths outside the range are dropped, with no error even if all are: check the units.
  DepthRange range;
  Memory memory;
  /// Leaves out flying pixels: the readings that differ from a neighbour by more than 6%.
  bool drop_edges = false;
  /// Null, or the share of its weight that each reading keeps: 255 for all of it, and 0 for none.
  const std::uint8_t* confidence = nullptr;
  std::size_t confidence_row_stride_bytes = 0;
  /// Null, or a byte for each pixel: 0 where its reading is to be ignored.
  const std::uint8_t* mask = nullptr;
  std::size_t mask_row_stride_bytes = 0;
  /// What the volume's list of frames calls it, so that a comparison can name it. It may be empty.
  std::string_view name;

  /// An image with any of these three is resampled on the host, as the program does with files.
  Distortion distortion;
  std::optional<ColorCamera> color_camera;
  bool depth_is_range = false;  ///< The values are distances along the rays.

  /// The standard deviation of a reading at 1 m, which grows with the square of the depth.
  /// Weighting::kSensor sets its band by it. With 0 it is 2 mm, halved for voxels of 4 cm and at
  /// each doubling.
  double noise_m = 0;
};

struct TimedPose {
  double time_s = 0;
  Transform world_from_sensor{};
};

/// One posed scan. The points are in the sensor's frame, and were seen from its origin. Those that
/// are (0, 0, 0) or not finite are left out.
struct PointCloud {
  PointCloud() = default;
  PointCloud(const float* xyz_m, std::size_t point_count) : points_m(xyz_m), count(point_count) {}

  /// x, y and z of each point.
  const float* points_m = nullptr;
  std::size_t count = 0;
  /// The bytes from one point to the next. Here and below, a stride of 0 means no gaps.
  std::size_t point_stride_bytes = 0;

  /// Null, or x, y and z for each point. Those that are missing, zero or NaN are estimated.
  const float* normals = nullptr;
  std::size_t normal_stride_bytes = 0;

  /// Null, or one colour for each point.
  const std::uint8_t* colors = nullptr;
  ColorFormat color_format = ColorFormat::kRgb;
  std::size_t color_stride_bytes = 0;

  Transform world_from_sensor;
  /// Points at other distances from the sensor are left out.
  DepthRange range;
  Memory memory;
  /// As for a DepthImage.
  std::string_view name;

  /// Null, or in host memory the time of each point: after `time_s` or on its clock, in seconds,
  /// milli-, micro- or nanoseconds. With them, tracking allows for the motion during the sweep.
  const double* point_times = nullptr;
  /// The time of `world_from_sensor`.
  double time_s = 0;
  /// Null, or in host memory the sensor's poses around the sweep. The cloud is then de-skewed on
  /// the host, and loses the points from before the first pose and after the last.
  const TimedPose* path = nullptr;
  std::size_t path_count = 0;
};

}  // namespace tsdf
