#include "fuzz.h"
#include "io/datasets/colmap_model.h"
#include "io/image/decoders.h"

namespace tsdf {

void fuzzOne(std::string_view input) {
  for (const bool is_binary : {true, false}) {
    mayRefuse([&] { parseColmapImages(input, is_binary, "input"); });
    mayRefuse([&] {
      for (const auto& [id, camera] : parseColmapCameras(input, is_binary, "input"))
        (void)Projector(camera).pixelOf({0.1, 0.2, 1});
    });
  }
  Image image;
  decodeColmapMap(bytesOf(input), "input", image);
}

}  // namespace tsdf
