#include "support/reference_integrator.h"

#include "rules/sensor_rule.h"
#include "rules/thin_things.h"
#include "volume/frames/settings.h"

namespace tsdf {
namespace {

SensorPixel sensorPixelAt(const DepthView& view, int pixel) {
  const int column = pixel % view.width;
  const int row = pixel / view.width;
  return planeAround(view.sensor, column, row, rootConfidenceAt(view, pixel),
                     [&](int right, int down) {
                       return depthInSamplesAt(view, column + right, row + down);
                     })
      .packed(depthInSamplesAt(view, column, row));
}

void widenThinThings(const DepthView& view) {
  for (int i = 0; i < 2 * pixelCount(view); ++i) {
    const int column = i / 2 % view.width;
    const int row = i / 2 / view.width;
    const int down = i % 2;
    if (startsThing(view.sensor, depthInSamplesAt(view, column, row),
                    depthInSamplesAt(view, column - 1 + down, row - down)) == 0)
      continue;
    const ThingLine line(view, column, row, down != 0);
    const Widening widening = line.mayBeThin() ? line.widening() : Widening{};
    for (int step = 0; step < widening.count; ++step) {
      SensorPixel& pixel = view.sensor.pixels[widening.first + step * widening.stride];
      pixel = nearerOf(pixel, widening.pixel);
    }
  }
}

/// Adds the view's samples to a block, and returns whether the view sees the block.
bool addSamples(const DepthView& view, BlockKey from_anchor, bool with_color, Block& block) {
  bool seen = false;
  for (int i = 0; i < kBlockVoxels; ++i) {
    const Int3 voxel = voxelInBlock(i);
    const Float3 point = (blockOrigin(view, from_anchor) + columnOffset(view, voxel.x, voxel.y)) +
                         sliceOffset(view, voxel.z);
    const int pixel = pixelOf(view, point);
    if (pixel < 0) continue;
    WeightedSample taken{};
    if (view.by_sensor) {
      const BlockKernel kernel(view, from_anchor);
      seen |= kernel.makesSeen(view.sensor.pixels[pixel], point.z) != 0;
      taken = kernel.sampleOf(view.sensor.pixels[pixel], point.z);
    } else if (const float distance = distanceOf(view, rawAt(view, pixel), point.z);
               takesSample(distance)) {
      seen |= makesSeen(view, distance);
      taken = {constantWeightAt(view, pixel), sampleOf(distance), takesColor(distance) ? 1 : 0};
    }
    if (isClipped(view, from_anchor, voxel)) continue;
    block.voxels[i] += makeVoxel(int64_t{taken.weight} * taken.sample, taken.weight);
    if (with_color && taken.takes_color != 0 && isColor(view.colors[pixel]))
      block.colors[i].add(view.colors[pixel], colorWeightOf(taken.weight));
  }
  return seen && !view.only_clears;
}

/// Fusing changes the blocks that the view sees, and carving the stored ones that it does not see.
void addView(DepthView view, BlockKey anchor, bool carves, BlockMap& blocks) {
  view.sensor.clears |= carves;
  std::vector<SensorPixel> pixels;
  for (int pixel = 0; view.by_sensor && pixel < pixelCount(view); ++pixel)
    pixels.push_back(sensorPixelAt(view, pixel));
  view.sensor.pixels = pixels.data();
  if (widensThinThings(view)) widenThinThings(view);
  for (const BlockKey from_anchor : blocksInView(view)) {
    const auto stored = blocks.find(anchor + from_anchor);
    if (carves && stored == blocks.end()) continue;
    Block block = stored != blocks.end() ? stored->second : Block{};
    if (addSamples(view, from_anchor, view.colors != nullptr && !carves, block) != carves &&
        hasWeight(block.voxels.data()))
      blocks[anchor + from_anchor] = block;
  }
}

void addFrame(DepthFrame frame, const VolumeSettings& settings, bool carves, BlockMap& blocks) {
  if (frame.noise_m == 0) frame.noise_m = defaultNoiseM(settings.voxel_size_m);
  const BlockKey anchor = blockAt(frame.sensorPositionM(), settings.voxel_size_m);
  const DepthView view = makeView(frame, validated(settings), anchor);
  addView(view, anchor, carves, blocks);
  if (const auto far = carves ? viewPastRange(frame, view) : std::nullopt)
    addView(*far, anchor, carves, blocks);
}

}  // namespace

std::vector<BlockKey> blocksInView(const DepthView& view) {
  float deepest = 0;
  for (int pixel = 0; pixel < pixelCount(view); ++pixel)
    deepest = std::max(deepest, distanceOf(view, rawAt(view, pixel), 0));
  const float reach = view.by_sensor ? reachAt(view.sensor, 2 * deepest) : 0;
  deepest = std::min(deepest + std::max(-kBehindLimit, 10 * reach), view.z_limit);

  Bounds voxels;
  voxels.take(view.camera.as<double>());
  for (const int u : {0, view.width}) {
    for (const int v : {0, view.height}) {
      const Float3 ray =
          view.ray + view.ray_du * static_cast<float>(u) + view.ray_dv * static_cast<float>(v);
      voxels.take((view.camera + ray * deepest).as<double>());
    }
  }
  // A voxel more on each side allows for rounding.
  const BlockKey first = blockAt(voxels.min_m - Double3{1, 1, 1}, 1);
  const BlockKey last = blockAt(voxels.max_m + Double3{1, 1, 1}, 1);
  std::vector<BlockKey> keys;
  for (int x = first.x; x <= last.x; ++x) {
    for (int y = first.y; y <= last.y; ++y) {
      for (int z = first.z; z <= last.z; ++z) keys.push_back(view.camera_block + Int3{x, y, z});
    }
  }
  return keys;
}

BlockMap fuseByReference(std::span<const DepthFrame> frames, const VolumeSettings& settings) {
  BlockMap blocks;
  for (const DepthFrame& frame : frames) addFrame(frame, settings, false, blocks);
  return blocks;
}

BlockMap carveByReference(BlockMap blocks, std::span<const DepthFrame> frames,
                          const VolumeSettings& settings) {
  for (const DepthFrame& frame : frames) addFrame(frame, settings, true, blocks);
  return blocks;
}

}  // namespace tsdf
