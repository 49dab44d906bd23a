#include "fuzz.h"
#include "volume/store/layer_codec.h"

namespace tsdf {

void fuzzOne(std::string_view input) {
  // Most of a layer may be zeros, which chance would not supply.
  ByteReader in(bytesOf(input), "input");
  std::string layer(in.get<uint16_t>(), 0);
  layer.insert(0, textOf(in.take(in.left())));
  std::vector<Voxel> voxels(kBlockVoxels);
  std::vector<ColorVoxel> colors(kBlockVoxels);
  mayRefuse([&] { decodeLayer(bytesOf(layer), voxels, "input"); });
  decodeLayer(bytesOf(layer), colors, "input");
}

}  // namespace tsdf
