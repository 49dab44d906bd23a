#include "fuzz.h"
#include "io/cloud_header.h"

namespace tsdf {

void fuzzOne(std::string_view input) {
  mayRefuse([&] { checkPcd(input, "input"); });
  checkPly(input, "input");
}

}  // namespace tsdf
