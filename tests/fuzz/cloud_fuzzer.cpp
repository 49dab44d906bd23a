#include "formats/geometry/cloud_file.h"
#include "formats/geometry/cloud_header.h"
#include "fuzz.h"

namespace tsdf {

void fuzzOne(std::string_view input) {
  mayRefuse([&] { checkPcd(input, "input"); });
  Array<Triangle> triangles;
  decodePly(input, "input", &triangles);
}

}  // namespace tsdf
