#include "analysis/field.h"

#include <set>

#include "base/parallel.h"
#include "tsdf/errors.h"
#include "volume/blocks/block_buffer.h"
#include "volume/frames/depth_frame.h"
#include "volume/frames/observations.h"

namespace tsdf {
namespace {

/// Grids that are closer than this, in voxels, line up: some files hold their origin as floats.
constexpr double kSamePlace = 1e-3;

/// Works out the blocks with the given keys as they are read, and leaves out the empty ones.
std::unique_ptr<BlockStream> computedBlocks(
    std::vector<BlockKey> wanted, const std::function<Voxel(BlockKey, Int3 in_block)>& rule) {
  return streamFrom([keys = std::move(wanted), rule, done = size_t{0},
                     buffers = BlockBuffers()]() mutable {
    BlockChunk chunk;
    while (chunk.blocks.empty() && done < keys.size()) {
      const size_t count = std::min<size_t>(512, keys.size() - done);
      const auto buffer = buffers.take(count, false);
      chunk = {std::vector<BlockView>(count), buffer, buffer->bytes()};
      parallelFor(count, 8, [&](size_t number) {
        const BlockKey key = keys[done + number];
        Voxel* voxels = buffer->voxelsAt(number);
        for (int i = 0; i < kBlockVoxels; ++i) voxels[i] = rule(key, voxelInBlock(i));
        chunk.blocks[number] = {key, voxels, nullptr};
      });
      done += count;
      std::erase_if(chunk.blocks, [](const BlockView& block) { return !hasWeight(block.voxels); });
    }
    return chunk;
  });
}

std::vector<BlockKey> keysBetween(BlockKey first, BlockKey last) {
  std::vector<BlockKey> keys;
  for (int x = first.x; x <= last.x; ++x) {
    for (int y = first.y; y <= last.y; ++y) {
      for (int z = first.z; z <= last.z; ++z) keys.push_back({x, y, z});
    }
  }
  return keys;
}

/// A field's distances in memory.
class Interpolator {
 public:
  explicit Interpolator(const Field& field) {
    const auto stream = field.blocks();
    for (BlockChunk chunk; !(chunk = stream->next()).blocks.empty(); chunk = {}) {
      for (const BlockView& block : chunk.blocks) {
        keys_.push_back(block.key);
        for (const Voxel voxel : std::span(block.voxels, kBlockVoxels)) {
          distances_m_.push_back(static_cast<float>(
              voxel != 0 ? distanceM(voxel, field.settings.truncation_m) : std::nan("")));
        }
      }
    }
  }

  [[nodiscard]] const std::vector<BlockKey>& keys() const { return keys_; }

  /// `place` is in voxels, whose centres are at whole coordinates. NaN where it is not known.
  [[nodiscard]] double distanceAtM(Double3 place) const {
    const Double3 low = floorEach(place);
    const Double3 low_block = floorEach(low / kBlockSide);
    const Int3 low_in_block = (low - low_block * kBlockSide).as<int32_t>();
    double sum_m = 0;
    double total = 0;
    auto found = keys_.end();
    for (int corner = 0; corner < 8; ++corner) {
      const Int3 step = cornerOfCell(corner);
      const Double3 shares = Double3{1, 1, 1} - step.as<double>() - (place - low);
      if (std::min({std::fabs(shares.x), std::fabs(shares.y), std::fabs(shares.z)}) < kSamePlace) {
        continue;
      }
      const BlockKey key = low_block.as<int32_t>() + blockOf(low_in_block + step);
      if (found == keys_.end() || !(*found == key)) {
        found = std::lower_bound(keys_.begin(), keys_.end(), key);
        if (found == keys_.end() || !(*found == key)) return std::nan("");
      }
      const double share = std::fabs(shares.x * shares.y * shares.z);
      sum_m +=
          share *
          distances_m_[(found - keys_.begin()) * kBlockVoxels + indexInBlock(low_in_block + step)];
      total += share;
    }
    return sum_m / total;
  }

 private:
  std::vector<BlockKey> keys_;
  Array<float> distances_m_;
};

}  // namespace

Voxel voxelWithDistance(double distance_m, double truncation_m) {
  constexpr uint32_t kWeight = 1 << 25;
  if (std::isnan(distance_m)) return 0;
  const double sample = std::clamp(distance_m / truncation_m, -1.0, 1.0) * kMaxSample;
  return makeVoxel(std::llround(sample * kWeight), kWeight);
}

Field fieldOf(DenseGrid grid, const std::string& where) {
  const double voxel_size_m = grid.voxel_size_m;
  const Double3 origin = grid.origin_m / voxel_size_m;
  if (!(sumOfMagnitudes(origin) < 1e10)) {
    throw InputError(concat(where, ": the origin lies too far out for voxels of ", voxel_size_m,
                            " m. Check that both are in metres."));
  }
  const Double3 first = floorEach(origin);
  const Double3 shift = origin - first - Double3{0.5, 0.5, 0.5};
  const BlockKey first_key = floorEach(first / kBlockSide).as<int32_t>();
  const Int3 margin = (first - first_key.as<double>() * kBlockSide).as<int32_t>();

  const auto kept = std::make_shared<const DenseGrid>(std::move(grid));
  const auto rule = [kept, first_key, margin](BlockKey key, Int3 in_block) -> Voxel {
    const Int3 at = (key - first_key) * kBlockSide + in_block - margin;
    if (!(greaterEach(Int3{}, lesserEach(at, kept->size - Int3{1, 1, 1})) == at)) return 0;
    return voxelWithDistance(kept->distances_m[kept->indexOf(at)], kept->truncation_m);
  };
  const BlockKey last_key = first_key + blockOf(margin + kept->size - Int3{1, 1, 1});
  return {{voxel_size_m, kept->truncation_m},
          length(shift) < kSamePlace ? Double3{} : shift * voxel_size_m,
          false,
          [=] { return computedBlocks(keysBetween(first_key, last_key), rule); },
          keysBetween(first_key, last_key).size()};
}

bool lineUp(const Field& a, const Field& b) {
  return a.settings.voxel_size_m == b.settings.voxel_size_m &&
         length(a.shift_m - b.shift_m) < kSamePlace * a.settings.voxel_size_m;
}

Field resampled(const Field& source, const Field& target) {
  const auto interpolator = std::make_shared<const Interpolator>(source);
  const double from_m = source.settings.voxel_size_m;
  const double to_m = target.settings.voxel_size_m;
  const Double3 source_from_target_m = target.shift_m - source.shift_m;
  std::set<BlockKey> keys;
  for (const BlockKey key : interpolator->keys()) {
    const auto block_at = [&](int corner) {
      return blockAt(voxelCentre(key, {corner, corner, corner}) * from_m - source_from_target_m,
                     to_m);
    };
    for (const BlockKey near : keysBetween(block_at(0), block_at(kBlockSide))) keys.insert(near);
  }
  const double truncation_m = source.settings.truncation_m;
  const auto rule = [=](BlockKey key, Int3 in_block) {
    const Double3 place = (voxelCentre(key, in_block) * to_m + source_from_target_m) / from_m;
    return voxelWithDistance(interpolator->distanceAtM(place - Double3{0.5, 0.5, 0.5}),
                             truncation_m);
  };
  return {{to_m, truncation_m}, target.shift_m, false, [=] {
            return computedBlocks(std::vector(keys.begin(), keys.end()), rule);
          }};
}

Field fieldOf(const VolumeHeader& header, BlockSource blocks, uint64_t block_count) {
  return {header.settings,   {},          true,
          std::move(blocks), block_count, std::make_shared<VolumeHeader>(header)};
}

uint32_t leastWeightFor(double observations, const Field& field) {
  if (field.header) return leastWeightFor(observations, *field.header);
  return leastWeightFor(observations, VolumeHeader{field.settings, false, {}});
}

DenseGrid denseGridOf(const Field& field, std::optional<Bounds> crop, double most_voxels,
                      const MemoryBudget& memory, const std::string& where) {
  if (crop) crop = {crop->min_m - field.shift_m, crop->max_m - field.shift_m};
  const Bounds centres = observedCentres(*field.blocks(), field.settings.voxel_size_m, crop);
  if (centres.empty()) {
    throw InputError(Message(where, ": there is no observed voxel",
                             crop ? Message(" within {bounds}. Check where the volume lies.")
                                  : Message(". Fuse some frames first.")));
  }
  DenseGrid grid =
      denseGridOf(*field.blocks(), field.settings, centres, most_voxels, memory, where);
  grid.origin_m = grid.origin_m + field.shift_m;
  if (!field.has_sums) grid.weights = Array<float>();
  return grid;
}

}  // namespace tsdf
