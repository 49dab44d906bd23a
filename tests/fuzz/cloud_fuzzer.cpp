#include "formats/geometry/cloud_header.h"
#include "fuzz.h"

namespace tsdf {

void fuzzOne(std::string_view input) {
  mayRefuse([&] { checkPcd(input, "input"); });
  checkPly(input, "input");
}

}  // namespace tsdf
