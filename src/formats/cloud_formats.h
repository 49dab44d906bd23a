#pragma once

#include <map>
#include <string>
#include <vector>

#include "backend/mesh.h"
#include "base/interface.h"

namespace tsdf {

/// Fields of a cloud's points, by their names in lower case. A packed `rgb` or `rgba` is its bits.
using CloudColumns = std::map<std::string, std::vector<double>, std::less<>>;

/// PCL, in a module like those of module_loader.h. It must be given only files that passed the
/// checks of geometry/cloud_header.h. The readers fill the columns that are there already. They
/// return what went wrong, or nothing.
class CloudFormats : public Interface {
 public:
  [[nodiscard]] virtual std::string readPcd(const Path& path, CloudColumns& columns) const = 0;
  /// `triangles` may be null. Polygons become fans.
  [[nodiscard]] virtual std::string readPly(const Path& path, CloudColumns& columns,
                                            Array<Triangle>* triangles) const = 0;
};

const CloudFormats& cloudFormats();

}  // namespace tsdf
