#include "volume/store/volume_file.h"

#include <iterator>
#include <optional>
#include <sstream>

#include "base/binary.h"
#include "base/option_rows.h"
#include "base/parallel.h"
#include "volume/blocks/block_buffer.h"
#include "volume/blocks/stream_adapters.h"
#include "volume/frames/settings.h"
#include "volume/store/layer_codec.h"

namespace tsdf {
namespace {

constexpr std::array<uint32_t, 4> kUnits{kBlockSide, kMaxSample, kFullWeight,
                                         colorWeightOf(kFullWeight)};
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
          {"ledger", "frame-records-2", LayerInfo::kAdditive},
          {"names", "frame-names-1", 0}};
}

bool isLedgerWithoutNoise(const LayerInfo& layer) {
  return layer.name == "ledger" && layer.type == "frame-records-1";
}

KnownLayer identify(const LayerInfo& layer) {
  if (isLedgerWithoutNoise(layer)) return kLedger;
  const std::vector<LayerInfo> known = knownLayers();
  const auto same = [&](const LayerInfo& k) {
    return k.name == layer.name && k.type == layer.type;
  };
  return static_cast<KnownLayer>(std::ranges::find_if(known, same) - known.begin());
}

VolumeDirectory directoryOf(const VolumeHeader& header) {
  std::map<std::string, std::string> texts{
      {"carved", header.carved ? "yes" : "no"},
      {"fused-by", join({header.versions.begin(), header.versions.end()}, " ")}};
  for (const auto& [name, text] : textsOf(header.settings, header.rules)) texts[name] = text;
  const auto& [drop_edges, full_confidence, min_confidence] = header.filters;
  if (header.only_counts) texts["frames"] = "counted";
  if (drop_edges) texts["drop-edges"] = "yes";
  if (full_confidence > 0)
    texts["confidence"] = concat(exactText(full_confidence), ",", exactText(min_confidence));
  return {kUnits, std::move(texts), knownLayers(), {}};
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
  ContainerWriter writer(path);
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
  const auto unknown = [&](const std::string& what) {
    return InputError(concat(path(), ": the volume has ", what,
                             ", which this release does not know. Use a newer tsdf_fuse."));
  };
  if (reader_->directory().units != kUnits) throw unknown("other units");
  std::map<std::string, std::string> left = reader_->directory().settings;
  for (const char* key : {"voxel", "truncation", "weighting", "cloud-method", "carved"}) {
    if (!left.contains(key)) throw InputError(reader_->damaged("its header"));
  }
  const auto take = [&](std::string_view key) {
    const auto found = left.extract(std::string(key));
    return found ? std::optional(found.mapped()) : std::nullopt;
  };

  // A file that is older than a setting leaves it at its default.
  header_.rules = {};
  for (const Option& row : storedRows(header_.settings, header_.rules)) {
    const std::string text = take(row.name).value_or(textOf(row));
    try {
      if (text != textOf(row)) row.assign({text});
    } catch (const InputError&) {
      throw unknown(concat("the ", row.name, " ", quotedText(text)));
    }
  }
  try {
    header_.settings = validated(header_.settings);
  } catch (const InputError&) {
    throw InputError(reader_->damaged("its header"));
  }

  header_.carved = take("carved") != "no";
  header_.only_counts = take("frames").has_value();
  std::istringstream versions(take("fused-by").value_or(kFirstVersion));
  header_.versions = {std::istream_iterator<std::string>(versions), {}};
  ReadingFilters& filters = header_.filters;
  filters.drop_edges = take("drop-edges").has_value();
  if (const std::optional<std::string> levels = take("confidence")) {
    const size_t comma = levels->find(',');
    filters.full_confidence = parseNumber(levels->substr(0, comma)).value_or(0);
    filters.min_confidence = parseNumber(levels->substr(comma + 1)).value_or(-1);
    if (comma == std::string::npos || !(filters.full_confidence > 0 && filters.min_confidence >= 0))
      throw InputError(reader_->damaged("its header"));
  }
  // A setting that was passed over could let unlike volumes be added.
  if (!left.empty()) throw unknown("the setting " + quotedText(left.begin()->first));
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
  const bool has_noise = !isLedgerWithoutNoise(layers()[records.layer]);
  while (in.left() > 0) {
    LedgerEntry& entry = header_.ledger[readFrameRecord(in, has_noise)];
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
