#include "store/volume_file.h"

#include <charconv>
#include <optional>

#include <iterator>
#include <sstream>
#include "base/binary.h"
#include "base/parallel.h"
#include "blocks/block_buffer.h"
#include "blocks/stream_adapters.h"
#include "frames/settings.h"
#include "store/layer_codec.h"

namespace tsdf {
namespace {

constexpr uint32_t kRuleVersion = 1;
constexpr size_t kGroupBlocks = 128;
constexpr size_t kMaxGroupBlocks = 1024;
constexpr size_t kChunkRecords = 4096;
/// Labels are cut to this, so that a chunk of them stays within its limit.
constexpr size_t kMaxLabelBytes = 1024;
/// The one release that did not store its version.
constexpr const char* kFirstVersion = "0.1.0";

enum KnownLayer : uint8_t { kKeys, kDistance, kColor, kLedger, kNames, kUnknown };

std::vector<LayerInfo> knownLayers() {
  return {{"keys", "int32x3", LayerInfo::kRequired},
          {"distance", "weighted-sums-1", LayerInfo::kRequired | LayerInfo::kAdditive},
          {"color", "weighted-sums-3", LayerInfo::kAdditive},
          {"ledger", "frame-records-1", LayerInfo::kAdditive},
          {"names", "frame-names-1", 0}};
}

KnownLayer identify(const LayerInfo& layer) {
  const std::vector<LayerInfo> known = knownLayers();
  const auto same = [&](const LayerInfo& k) {
    return k.name == layer.name && k.type == layer.type;
  };
  return static_cast<KnownLayer>(std::ranges::find_if(known, same) - known.begin());
}

/// A release that knows only version 1 would go on fusing without these settings, so it must refuse
/// them. Other volumes stay open to it.
uint32_t formatVersionFor(const VolumeSettings& settings) {
  if (settings.free_space) return 3;
  return settings.region || settings.reference_depth_m != 1 ? 2 : 1;
}

/// Reads numbers with one character between them. Those that are missing or bad come out as NaN.
template <size_t kCount>
std::array<double, kCount> numbersOf(const std::string& text) {
  std::array<double, kCount> numbers{};
  numbers.fill(std::numeric_limits<double>::quiet_NaN());
  const char* end = text.data() + text.size();
  const char* next = text.data();
  for (size_t i = 0; i < kCount && next < end; ++i)
    next = std::from_chars(next, end, numbers[i]).ptr + 1;
  return numbers;
}

VolumeDirectory directoryOf(const VolumeHeader& header) {
  VolumeDirectory directory{
      kRuleVersion,
      kBlockSide,
      kMaxSample,
      kFullWeight,
      colorWeightOf(kFullWeight),
      header.settings.voxel_size_m,
      header.settings.truncation_m,
      {{"weighting", nameOf(header.settings.weighting)},
       {"cloud-method", nameOf(header.settings.cloud_method)},
       {"carved", header.carved ? "yes" : "no"},
       {"fused-by", join({header.versions.begin(), header.versions.end()}, " ")}},
      knownLayers(),
      {}};
  const auto& [drop_edges, full_confidence, min_confidence] = header.filters;
  if (header.only_counts) directory.settings["frames"] = "counted";
  if (header.settings.free_space) directory.settings["free-space"] = "yes";
  if (drop_edges) directory.settings["drop-edges"] = "yes";
  if (full_confidence > 0)
    directory.settings["confidence"] =
        concat(exactText(full_confidence), ",", exactText(min_confidence));
  if (formatVersionFor(header.settings) == 1) return directory;
  directory.settings["region"] = regionText(header.settings.region);
  directory.settings["reference-depth"] = exactText(header.settings.reference_depth_m);
  return directory;
}

std::vector<PackedChunk> packGroup(std::span<const BlockView> blocks, uint64_t group) {
  ByteWriter keys;
  for (const BlockView& block : blocks) keys.put(block.key);
  std::vector<PackedChunk> chunks;
  chunks.push_back(packChunk(kKeys, group, blocks.size(), keys.bytes()));
  chunks.push_back(packChunk(kDistance, group, blocks.size(), encodeDistances(blocks)));
  if (std::ranges::any_of(blocks, [](const BlockView& block) { return hasWeight(block.colors); })) {
    chunks.push_back(packChunk(kColor, group, blocks.size(), encodeColors(blocks)));
  }
  return chunks;
}

/// Groups are cut at every kGroupBlocks blocks, wherever the stream's own chunks end. Equal volumes
/// then give equal files.
void writeBlocks(BlockStream& stream, ContainerWriter& writer, Summarizer& summarizer) {
  std::vector<BlockView> waiting;
  std::vector<BlockChunk> sources;
  uint64_t groups_written = 0;
  for (bool more = true; more;) {
    const BlockChunk& chunk = sources.emplace_back(stream.next());
    more = !chunk.blocks.empty();
    summarizer.add(chunk.blocks);
    waiting.insert(waiting.end(), chunk.blocks.begin(), chunk.blocks.end());
    if (more && waiting.size() < kGroupBlocks * std::min(threadCount(), 16)) continue;

    const size_t count = more ? waiting.size() / kGroupBlocks * kGroupBlocks : waiting.size();
    std::vector<std::vector<PackedChunk>> groups(divideRoundingUp(count, kGroupBlocks));
    parallelFor(groups.size(), [&](size_t i) {
      const size_t first = i * kGroupBlocks;
      groups[i] =
          packGroup({&waiting[first], std::min(kGroupBlocks, count - first)}, groups_written + i);
    });
    for (const auto& group : groups) {
      for (const PackedChunk& packed : group) writer.add(packed);
    }
    groups_written += groups.size();
    waiting.erase(waiting.begin(), waiting.begin() + static_cast<ptrdiff_t>(count));
    std::erase_if(sources, [&](const BlockChunk& source) {
      return waiting.empty() || source.blocks.back().key < waiting.front().key;
    });
  }
}

void writeLedgerChunks(const Ledger& ledger, ContainerWriter& writer) {
  auto next = ledger.begin();
  for (size_t done = 0; done < ledger.size(); done += kChunkRecords) {
    const size_t count = std::min(kChunkRecords, ledger.size() - done);
    ByteWriter records;
    ByteWriter labels;
    bool has_labels = false;
    for (size_t i = 0; i < count; ++i, ++next) {
      const auto& [record, entry] = *next;
      records.put(record, entry.times);
      labels.putText(entry.label.substr(0, kMaxLabelBytes));
      has_labels |= !entry.label.empty();
    }
    writer.add(packChunk(kLedger, done / kChunkRecords, count, records.bytes()));
    if (has_labels) writer.add(packChunk(kNames, done / kChunkRecords, count, labels.bytes()));
  }
}

class FileStream final : public BlockStream {
 public:
  FileStream(std::shared_ptr<ContainerReader> reader, std::vector<VolumeFile::Group> groups)
      : reader_(std::move(reader)), groups_(std::move(groups)) {}

  BlockChunk next() override {
    std::vector<Task> tasks;
    size_t blocks = 0;
    bool colored = false;

    for (; done_ < groups_.size() && blocks < chunkBlocks(colored); ++done_) {
      const VolumeFile::Group& group = groups_[done_];
      tasks.push_back({blocks, reader_->read(*group.keys), reader_->read(*group.distances), {}});
      if (group.colors != nullptr) tasks.back().colors = reader_->read(*group.colors);
      colored |= group.colors != nullptr;
      blocks += group.keys->items;
    }
    const auto buffer = buffers_.take(blocks, colored);
    BlockChunk chunk{std::vector<BlockView>(blocks), buffer, buffer->bytes()};
    parallelForWithOrderedErrors(tasks.size(), [&](size_t i) { decode(tasks[i], *buffer, chunk); });
    for (const BlockView& block : chunk.blocks) {
      if (!isWithinGrid(block.key) || (last_key_ && !(*last_key_ < block.key)) ||
          !hasWeight(block.voxels)) {
        throw InputError(reader_->damaged("the list of blocks"));
      }
      last_key_ = block.key;
    }
    return chunk;
  }

 private:
  struct Task {
    size_t first_block;
    PackedChunk keys;
    PackedChunk distances;
    std::optional<PackedChunk> colors;
  };

  /// Whether the key is far enough from the 32-bit limit that steps to neighbours cannot overflow.
  static bool isWithinGrid(BlockKey key) {
    return maxMagnitude(key.as<double>()) < std::numeric_limits<int32_t>::max() - kKeyReach;
  }

  void decode(const Task& task, BlockBuffer& buffer, BlockChunk& chunk) const {
    const std::string message = reader_->damaged(concat("group ", task.keys.info.group));
    const size_t count = task.keys.info.items;
    decodeLayer(reader_->unpack(task.distances),
                std::span(buffer.voxelsAt(task.first_block), count * kBlockVoxels), message);
    if (task.colors) {
      decodeLayer(reader_->unpack(*task.colors),
                  std::span(buffer.colorsAt(task.first_block), count * kBlockVoxels), message);
    }
    const Bytes key_bytes = reader_->unpack(task.keys);
    ByteReader keys(key_bytes, message);
    for (size_t i = task.first_block; i < task.first_block + count; ++i) {
      chunk.blocks[i] = {keys.get<BlockKey>(), buffer.voxelsAt(i),
                         task.colors ? buffer.colorsAt(i) : nullptr};
    }
  }

  std::shared_ptr<ContainerReader> reader_;
  std::vector<VolumeFile::Group> groups_;
  size_t done_ = 0;
  std::optional<BlockKey> last_key_;
  BlockBuffers buffers_;
};

}  // namespace

VolumeSummary writeVolume(const Path& path, const VolumeHeader& header, BlockStream& blocks) {
  ContainerWriter writer(path, formatVersionFor(header.settings));
  Summarizer summarizer(header.settings);
  writeBlocks(blocks, writer, summarizer);
  writeLedgerChunks(header.ledger, writer);
  writer.commit(directoryOf(header));
  return summarizer.result();
}

VolumeFile::VolumeFile(const Path& path) : reader_(std::make_shared<ContainerReader>(path)) {
  readSettings();
  readIndex();
}

void VolumeFile::readSettings() {
  const VolumeDirectory& found = reader_->directory();
  const std::string where = toText(reader_->file().path());
  const VolumeDirectory ours = directoryOf({});
  if (found.rule_version != ours.rule_version || found.block_side != ours.block_side ||
      found.max_sample != ours.max_sample || found.full_weight != ours.full_weight ||
      found.full_color_weight != ours.full_color_weight) {
    throw InputError(concat(where, ": the volume was fused by version ", found.rule_version,
                            " of the voxel rule, with units that this release does not have. Use "
                            "a newer tsdf_fuse."));
  }
  const auto setting = [&](const char* key) {
    if (!found.settings.contains(key)) throw InputError(reader_->damaged("its header"));
    return found.settings.at(key);
  };
  header_.settings = {found.voxel_size_m, found.truncation_m,
                      parseName<Weighting>(setting("weighting"), where),
                      parseName<CloudMethod>(setting("cloud-method"), where)};
  header_.carved = setting("carved") != "no";
  header_.only_counts = found.settings.contains("frames");
  header_.settings.free_space = found.settings.contains("free-space");
  std::istringstream versions(found.settings.contains("fused-by") ? setting("fused-by")
                                                                  : kFirstVersion);
  header_.versions = {std::istream_iterator<std::string>(versions), {}};
  header_.filters.drop_edges = found.settings.contains("drop-edges");
  if (found.settings.contains("confidence")) {
    const auto [full, least] = numbersOf<2>(setting("confidence"));
    if (!(full > 0 && least >= 0)) throw InputError(reader_->damaged("its header"));
    header_.filters = {header_.filters.drop_edges, full, least};
  }
  // No checksum covers the version, so a changed one must show in the settings.
  if (found.settings.contains("region") != (formatVersion() > 1) ||
      header_.settings.free_space != (formatVersion() > 2))
    throw InputError(reader_->damaged("its header"));
  if (formatVersion() > 1) {
    header_.settings.reference_depth_m = numbersOf<1>(setting("reference-depth"))[0];
    const auto [x0, y0, z0, x1, y1, z1] = numbersOf<6>(setting("region"));
    if (setting("region") != "none") header_.settings.region = {{x0, y0, z0}, {x1, y1, z1}};
  }
  try {
    header_.settings = validated(header_.settings);
  } catch (const InputError&) {
    throw InputError(reader_->damaged("its header"));
  }
}

void VolumeFile::readIndex() {
  std::vector<KnownLayer> meanings;
  for (const LayerInfo& layer : layers()) {
    if (meanings.emplace_back(identify(layer)) != kUnknown) continue;
    if ((layer.flags & LayerInfo::kRequired) != 0) {
      throw InputError(concat(reader_->file().path(), ": the volume needs the layer '", layer.name,
                              "', which this release does not know. Use a newer tsdf_fuse."));
    }
    unknown_layers_.push_back(layer);
  }

  std::map<uint64_t, Group> groups;
  std::vector<const ChunkInfo*> ledgers;
  std::map<uint64_t, const ChunkInfo*> names;
  for (const ChunkInfo& chunk : reader_->directory().chunks) {
    const KnownLayer layer = meanings[chunk.layer];
    if (layer == kKeys) groups[chunk.group].keys = &chunk;
    if (layer == kDistance) groups[chunk.group].distances = &chunk;
    if (layer == kColor) groups[chunk.group].colors = &chunk;
    if (layer == kLedger) ledgers.push_back(&chunk);
    if (layer == kNames) names[chunk.group] = &chunk;
    // An unknown layer is checked here, since nothing else reads it and any damage must show.
    if (layer == kUnknown) (void)reader_->unpack(reader_->read(chunk));
  }
  for (const ChunkInfo* records : ledgers) readLedger(*records, names[records->group]);
  for (const auto& [number, group] : groups) {
    if (group.keys == nullptr || group.distances == nullptr || group.keys->items == 0 ||
        group.keys->items > kMaxGroupBlocks) {
      throw InputError(reader_->damaged("its index"));
    }
    groups_.push_back(group);
  }
}

void VolumeFile::readLedger(const ChunkInfo& records, const ChunkInfo* names) {
  const Bytes record_bytes = reader_->unpack(reader_->read(records));
  const Bytes name_bytes = names != nullptr ? reader_->unpack(reader_->read(*names)) : Bytes();
  ByteReader in(record_bytes, reader_->damaged("its ledger"));
  ByteReader labels(name_bytes, reader_->damaged("its frames' names"));
  while (in.left() > 0) {
    LedgerEntry& entry = header_.ledger[readFrameRecord(in)];
    entry.add(in.get<uint64_t>(), names != nullptr ? labels.getText() : "");
  }
}

uint64_t VolumeFile::blockCount() const {
  uint64_t count = 0;
  for (const Group& group : groups_) count += group.keys->items;
  return count;
}

std::unique_ptr<BlockStream> VolumeFile::blocks() const {
  return std::make_unique<FileStream>(reader_, groups_);
}

}  // namespace tsdf
