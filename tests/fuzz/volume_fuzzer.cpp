#include "fuzz.h"
#include "volume/store/volume_file.h"

namespace tsdf {
namespace {

/// Chance does not get past checksums, so they are made right. The index ends the directory.
std::string sealed(std::string file) {
  if (file.size() < 16) return file;
  const size_t end = file.size() - 16;
  uint64_t directory_bytes = 0;
  std::memcpy(&directory_bytes, &file[end], 8);
  if (directory_bytes > end) return file;
  for (size_t back = sizeof(ChunkInfo); back <= directory_bytes; back += sizeof(ChunkInfo)) {
    ChunkInfo chunk;
    std::memcpy(&chunk, &file[end - back], sizeof chunk);
    if (chunk.offset > end || chunk.packed_bytes > end - chunk.offset) break;
    chunk.checksum = hashBytes(&file[chunk.offset], chunk.packed_bytes).low;
    std::memcpy(&file[end - back], &chunk, sizeof chunk);
  }
  const uint64_t checksum = hashBytes(&file[end - directory_bytes], directory_bytes).low;
  std::memcpy(&file[end + 8], &checksum, 8);
  return file;
}

}  // namespace

void fuzzOne(std::string_view input) {
  const VolumeFile file(asFile(sealed(std::string(input))));
  summarize(*file.blocks(), file.header().settings);
}

}  // namespace tsdf
