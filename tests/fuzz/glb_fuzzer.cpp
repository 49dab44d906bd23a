#include "fuzz.h"
#include "io/mesh/gltf.h"
#include "io/mesh/mesh_decoding.h"

namespace tsdf {

void fuzzOne(std::string_view input) {
  mayRefuse([&] { decodeGlb(bytesOf(input), "input", MeshContent::kShape); });
  // The same again as a line of JSON and then its buffer, whose lengths are then right.
  const std::string_view json = input.substr(0, input.find('\n'));
  const std::string_view buffer = input.substr(std::min(json.size() + 1, input.size()));
  ByteWriter file;
  file.put(gltf::kMagic, uint32_t{2}, uint32_t{0});
  for (const auto& [type, chunk] :
       {std::pair(gltf::kJsonChunk, json), {gltf::kBinaryChunk, buffer}}) {
    file.put(static_cast<uint32_t>(chunk.size()), type);
    file.bytes() += chunk;
  }
  decodeGlb(bytesOf(file.bytes()), "input", MeshContent::kWithTexture);
}

}  // namespace tsdf
