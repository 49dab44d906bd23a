#include "fuzz.h"
#include "io/image/lzfse.h"

namespace tsdf {

void fuzzOne(std::string_view input) {
  mayRefuse([&] { unpackLzfse(bytesOf(input), 1 << 20, "input"); });
}

}  // namespace tsdf
