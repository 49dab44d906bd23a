#include "support/scenes.h"

#include "volume/cpu/cpu_backend.h"

namespace tsdf {
namespace {

class MapStream final : public BlockStream {
 public:
  MapStream(const BlockMap& blocks, size_t chunk_blocks)
      : next_(blocks.begin()), end_(blocks.end()), chunk_blocks_(chunk_blocks) {}

  BlockChunk next() override {
    BlockChunk chunk;
    for (; next_ != end_ && chunk.blocks.size() < chunk_blocks_; ++next_) {
      chunk.blocks.push_back(
          {next_->first, next_->second.voxels.data(), next_->second.colors.data()});
    }
    return chunk;
  }

 private:
  BlockMap::const_iterator next_;
  BlockMap::const_iterator end_;
  size_t chunk_blocks_;
};

}  // namespace

Shot wallShot(uint16_t depth_mm, const Pose& pose, const Camera& camera) {
  Shot shot{{camera.width, camera.height, ChannelType::kUint16, 1}, {}, camera, pose};
  paint(shot, 0, 0, camera.width, camera.height, depth_mm);
  return shot;
}

void paint(Shot& shot, int left, int top, int right, int bottom, uint16_t depth_mm) {
  for (ptrdiff_t row = top; row < bottom; ++row) {
    std::fill_n(shot.depth_mm.data<uint16_t>() + row * shot.depth_mm.width() + left, right - left,
                depth_mm);
  }
}

std::vector<Shot> sphereShots(Double3 centre_m) {
  const Scene scene{
      {Shape::Kind::kBall, centre_m, Double3{1, 1, 1} * kSphereRadiusM, makeRgba(200, 100, 50)}};
  std::vector<Shot> shots;
  for (int i = 0; i < 27; ++i) {
    const Double3 side = Int3{i % 3 - 1, i / 3 % 3 - 1, i / 9 - 1}.as<double>();
    if (dot(side, side) != 1 && dot(side, side) != 3) continue;
    shots.push_back(takeShot(scene, {{150, 150, 79.5, 59.5}, 160, 120},
                             lookAt(centre_m + normalized(side), centre_m, {0, 0, 1})));
  }
  return shots;
}

Pose shiftedBy(Double3 translation_m) { return {Pose{}.rotation, translation_m}; }

Pose randomPose(Random& random, double reach_m) {
  const auto vector = [&] {
    return Double3{random.uniform(-1, 1), random.uniform(-1, 1), random.uniform(-1, 1)};
  };
  return {Quaternion{random.uniform(-1, 1), vector()}.rotation(), vector() * reach_m};
}

std::vector<DepthFrame> framesOf(const std::vector<Shot>& shots) {
  std::vector<DepthFrame> frames;
  frames.reserve(shots.size());
  for (const Shot& shot : shots) frames.push_back(shot.frame());
  return frames;
}

void writeShots(const Path& folder, const std::vector<Shot>& shots) {
  std::filesystem::create_directories(folder);
  for (size_t i = 0; i < shots.size(); ++i) writeShot(folder, i, shots[i]);
}

SparseVolume emptyVolume(BackendKind kind, const VolumeSettings& settings,
                         const BackendOptions& options) {
  SparseVolume volume(settings, makeBackend(kind, options));
  if (volume.backend().kind() != kind) throw Error("another back end ran than the one asked for");
  return volume;
}

SparseVolume fused(BackendKind kind, const VolumeSettings& settings, const std::vector<Shot>& shots,
                   const BackendOptions& options) {
  SparseVolume volume = emptyVolume(kind, settings, options);
  volume.integrate(framesOf(shots));
  return volume;
}

std::pair<Hash, Hash> digestsOf(const SparseVolume& volume) {
  const VolumeSummary summary = summarize(*volume.blocks(), volume.header().settings);
  return {summary.digest, summary.color_digest};
}

std::pair<Hash, Hash> digestsOf(Map& map) {
  return {map.summary().digest, map.summary().color_digest};
}

BlockMap collect(BlockStream& stream) {
  BlockMap blocks;
  for (BlockChunk chunk; !(chunk = stream.next()).blocks.empty();) {
    for (const BlockView& view : chunk.blocks) {
      if (!blocks.empty() && !(blocks.rbegin()->first < view.key))
        throw Error("blocks out of order");
      Block& block = blocks[view.key];
      std::copy_n(view.voxels, kBlockVoxels, block.voxels.begin());
      if (view.colors != nullptr) std::copy_n(view.colors, kBlockVoxels, block.colors.begin());
    }
  }
  return blocks;
}

std::unique_ptr<BlockStream> streamOf(const BlockMap& blocks, size_t chunk_blocks) {
  return std::make_unique<MapStream>(blocks, chunk_blocks);
}

}  // namespace tsdf
