#pragma once

#include "sensor/cloud.h"
#include "tsdf/errors.h"

namespace tsdf {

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
