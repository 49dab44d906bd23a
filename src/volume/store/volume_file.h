#pragma once

#include "volume/blocks/summary.h"
#include "volume/frames/ledger.h"
#include "volume/store/volume_container.h"

namespace tsdf {

/// Writes a .tsdf file, holding only a few chunks at a time. `blocks` may come from that same path.
VolumeSummary writeVolume(const Path& path, const VolumeHeader& header, BlockStream& blocks);

/// An open .tsdf file. Opening checks the header and the ledger, and a stream checks the blocks as
/// it reads them. Both throw InputError.
class VolumeFile {
 public:
  explicit VolumeFile(const Path& path);

  [[nodiscard]] const Path& path() const { return reader_->file().path(); }
  [[nodiscard]] const VolumeHeader& header() const { return header_; }
  [[nodiscard]] const std::vector<LayerInfo>& layers() const { return reader_->directory().layers; }
  /// Layers that a later release wrote, and that this one passes over.
  [[nodiscard]] const std::vector<LayerInfo>& unknownLayers() const { return unknown_layers_; }
  [[nodiscard]] uint64_t fileBytes() const { return reader_->file().size(); }

  [[nodiscard]] uint64_t blockCount() const;
  [[nodiscard]] uint32_t formatVersion() const { return reader_->formatVersion(); }

  /// The stream keeps the file open, so it may outlive this object.
  [[nodiscard]] std::unique_ptr<BlockStream> blocks() const;

  /// The chunks that hold the same blocks.
  struct Group {
    const ChunkInfo* keys = nullptr;
    const ChunkInfo* distances = nullptr;
    const ChunkInfo* colors = nullptr;
  };

 private:
  void readSettings();
  void readIndex();
  /// `names` may be null.
  void readLedger(const ChunkInfo& records, const ChunkInfo* names);

  std::shared_ptr<ContainerReader> reader_;
  VolumeHeader header_;
  std::vector<Group> groups_;
  std::vector<LayerInfo> unknown_layers_;
};

}  // namespace tsdf
