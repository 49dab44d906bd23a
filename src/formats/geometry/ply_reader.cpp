#include "formats/geometry/ply_reader.h"

#include "formats/geometry/cloud_file.h"

namespace tsdf {

Mesh readPlyMesh(const Path& path) {
  Mesh mesh;
  Cloud cloud;
  readCloud(path, cloud, &mesh.triangles);
  mesh.vertices.resize(cloud.points.size());
  for (size_t i = 0; i < cloud.points.size(); ++i) {
    mesh.vertices[i] = {cloud.points[i], cloud.normals.empty() ? Float3{} : cloud.normals[i],
                        cloud.colors.empty() ? kUncoloredSurface : cloud.colors[i]};
  }
  return mesh;
}

}  // namespace tsdf
