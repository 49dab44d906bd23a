#include "fuzz.h"

namespace tsdf {

Path asFile(std::string_view content) {
  // scripts/fuzz runs each target in a folder of its own.
  const Path path = "input";
  writeFile(path, content);
  return path;
}

}  // namespace tsdf

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  tsdf::mayRefuse([&] { tsdf::fuzzOne(tsdf::textOf({data, size})); });
  return 0;
}
