#include "fuzz.h"
#include "io/geometry/cloud_file.h"
#include "io/geometry/cloud_header.h"

namespace tsdf {

void fuzzOne(std::string_view input) {
  mayRefuse([&] { checkPcd(input, "input"); });
  Array<Triangle> triangles;
  decodePly(input, "input", &triangles);
}

}  // namespace tsdf
