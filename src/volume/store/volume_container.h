#pragma once

// The outer structure of a .tsdf file, as docs/volume-format.md specifies it:
//
//     | signature 8 | version 4 | chunk | chunk | ... | directory | its size 8 | checksum 8 |
//
// The directory holds the header, the layers and an index of the chunks.

#include <array>
#include <map>

#include "base/file.h"
#include "base/outputs.h"

namespace tsdf {

/// Files are written in this format, and read in it and all before.
constexpr uint32_t kFormatVersion = 4;

struct LayerInfo {
  /// A reader that does not know the layer must refuse the file.
  static constexpr uint32_t kRequired = 1;
  /// It is a sum over frames. Other layers are derived, and merging drops them.
  static constexpr uint32_t kAdditive = 2;

  std::string name;
  std::string type;
  uint32_t flags = 0;
};

struct ChunkInfo {
  uint32_t layer = 0;
  uint32_t items = 0;  ///< Blocks, or records of the ledger.
  uint64_t group = 0;  ///< Chunks of the same blocks share a number.
  uint64_t offset = 0;
  uint64_t packed_bytes = 0;
  uint64_t plain_bytes = 0;
  uint64_t checksum = 0;
};
static_assert(sizeof(ChunkInfo) == 48);

struct VolumeDirectory {
  /// The block's side, the greatest sample, and a full observation's weight and colour weight.
  std::array<uint32_t, 4> units{};
  std::map<std::string, std::string> settings;
  std::vector<LayerInfo> layers;
  std::vector<ChunkInfo> chunks;
};

struct PackedChunk {
  ChunkInfo info;
  Bytes bytes;
};

/// Compresses and checksums. Any thread may call it.
PackedChunk packChunk(uint32_t layer, uint64_t group, size_t items, std::string_view plain);

/// Throws InputError if the extension is another format's.
Output volumeOutput(const Path& path);

/// Whether the path is a volume, judged by its extension or its first bytes.
bool isVolumeFile(const Path& path);

class ContainerWriter {
 public:
  explicit ContainerWriter(const Path& path);

  void add(const PackedChunk& chunk);
  /// The directory's chunks are those that were added.
  void commit(VolumeDirectory directory);

 private:
  OutputFile file_;
  std::vector<ChunkInfo> chunks_;
};

/// Throws InputError for a file that is not a volume, is damaged, or is of a later version.
class ContainerReader {
 public:
  explicit ContainerReader(const Path& path);

  [[nodiscard]] const VolumeDirectory& directory() const { return directory_; }
  [[nodiscard]] const InputFile& file() const { return file_; }
  [[nodiscard]] uint32_t formatVersion() const { return format_version_; }

  PackedChunk read(const ChunkInfo& info) {
    return {info, file_.read(info.offset, info.packed_bytes)};
  }
  /// Checks and decompresses. Any thread may call it.
  [[nodiscard]] Bytes unpack(const PackedChunk& chunk) const;

  /// The message for damage in that part of the file.
  [[nodiscard]] std::string damaged(std::string_view part) const;

 private:
  InputFile file_;
  uint32_t format_version_;
  VolumeDirectory directory_;
};

}  // namespace tsdf
