#pragma once

#include <optional>

#include "backend/mesh.h"
#include "frames/pose.h"
#include "tsdf/errors.h"

namespace tsdf {

/// A cloud as its file has it, bad points and all. The other lists are empty, or as long as
/// `points`.
struct Cloud {
  std::vector<Double3> points;
  std::vector<Float3> normals;
  std::vector<Rgba> colors;
  /// Each point's time, in the file's own unit.
  std::vector<double> times;
  /// A PCD file's VIEWPOINT.
  std::optional<Pose> viewpoint;
  /// The count of points that the file marks as unusable, which are not in the lists.
  uint64_t rejected_points = 0;
  /// How the file was understood, as clauses that each start with "; ".
  std::string reading{};
};

/// A valid file with no points.
class EmptyCloud : public InputError {
 public:
  using InputError::InputError;
};

/// Whether the extension is a cloud's. KITTI's is .bin.
bool isCloudFile(const Path& path);

/// Throws InputError, also if the file has no points. `triangles` gets a PLY file's faces.
void readCloud(const Path& path, Cloud& cloud, Array<Triangle>* triangles = nullptr);

/// The same for LAS 1.0 to 1.4 and LAZ, and for lines that start with x, y and z.
void readLas(const Path& path, Cloud& cloud);
void readTextCloud(const Path& path, Cloud& cloud);
/// The same for a PLY file's content. Polygons become fans, and strips are split.
Cloud decodePly(std::string_view file, const std::string& where, Array<Triangle>* triangles);

}  // namespace tsdf
