#include "cuda/bridges.cuh"

#include <algorithm>

namespace tsdf::cuda {
namespace {

using Images = BridgeFinder::Images;

struct TakePixel {
  Images images;
  const ScanSurfel* surfels;

  __device__ void operator()(const ScanView& view, const ScanSurfel& item, uint32_t number) const {
    if (!view.bridges) return;
    const Bearing bearing = images.bearings[number] = bearingOf(view, item.surfel);
    if (!bearing.isInImage()) return;
    uint8_t& is_shown = images.shown_in_row[item.scan * kImageRows + bearing.pixelRow()];
    if (is_shown == 0) is_shown = 1;
    const SurfelImage shown = images.shownPlus1Of(item.scan);
    uint32_t* pixel = shown.pixels + shown.indexOf(bearing.pixelColumn(), bearing.pixelRow());
    for (uint32_t held = 0;;) {
      const uint32_t found = atomicCAS(pixel, held, number + 1);
      // The rival's bearing may not have been stored yet.
      if (found == held || !takesPixel(bearing, bearingOf(view, surfels[found - 1].surfel))) return;
      held = found;
    }
  }
};

/// In the kernels below, thread block (x, y) takes row x of scan y.
struct ImageRow {
  int row = static_cast<int>(blockIdx.x);
  size_t scan = blockIdx.y;

  /// Whether any surfel's region reaches the row. All threads must call this.
  [[nodiscard]] __device__ bool isReached(const Images& images) const {
    const int near = row - kRegionReach + static_cast<int>(threadIdx.x);
    const bool is_near = near >= 0 && near < kImageRows && near <= row + kRegionReach;
    return __syncthreads_or(is_near && images.shown_in_row[scan * kImageRows + near] != 0) != 0;
  }
};

/// Adds the sizes of all threads to a total. All threads must call this.
__device__ void addSizes(TriangleSizes& total, const TriangleSizes& own) {
  constexpr unsigned kWords = sizeof own / sizeof(uint64_t);
  __shared__ int sums[kWords];
  if (threadIdx.x < kWords) sums[threadIdx.x] = 0;
  __syncthreads();
  for (unsigned i = 0; i < kWords; ++i) atomicAdd(sums + i, static_cast<int>(own.of[i]));
  __syncthreads();
  if (threadIdx.x < kWords) atomicAdd(atomicWord(total.of + threadIdx.x), sums[threadIdx.x]);
}

/// A thread takes one pixel: it finds the nearest surfel, and measures the triangles that start
/// there. Those need the next row too, so each row is searched twice.
__global__ void __launch_bounds__(kImageColumns)
    findNearest(const __grid_constant__ Images images) {
  __shared__ PixelWay ways_in_column[2][kImageColumns];
  __shared__ uint32_t nearest[2][kImageColumns];
  awaitEarlierKernel();
  const ImageRow own;
  const auto column = static_cast<int>(threadIdx.x);
  uint32_t& result = images.nearest[own.scan * kImagePixels + own.row * kImageColumns + column];
  result = kNoSurfel;
  if (!own.isReached(images)) return;

  const SurfelImage shown = images.shownPlus1Of(own.scan);
  PixelWay ways[] = {kNoWay, kNoWay};
  for (int step = -kRegionReach; step <= kRegionReach + 1; ++step) {
    const uint32_t number_plus_1 = shown.at(column, own.row + step);
    if (number_plus_1 == 0 || number_plus_1 == kNoSurfel) continue;
    if (step <= kRegionReach) ways[0] = lesser(ways[0], wayByRows(step));
    if (step > -kRegionReach) ways[1] = lesser(ways[1], wayByRows(step - 1));
  }
  for (int down = 0; down < 2; ++down) ways_in_column[down][column] = ways[down];
  __syncthreads();

  for (int down = 0; down < 2; ++down) {
    PixelWay way = kNoWay;
    for (int step = -kRegionReach; step <= kRegionReach; ++step) {
      const PixelWay in_column = ways_in_column[down][(column + step) & (kImageColumns - 1)];
      way = lesser(way, static_cast<PixelWay>(in_column + wayByColumns(step)));
    }
    const uint32_t number_plus_1 = shown.atEndOf(way, column, own.row + down);
    nearest[down][column] = number_plus_1 != kNoSurfel ? number_plus_1 - 1 : kNoSurfel;
  }
  result = nearest[0][column];
  if (own.row + 1 == kImageRows) return;
  __syncthreads();

  const RangeImage two_rows{images.bearings, {nearest[0], own.row, 2}, 0};
  TriangleSizes sizes{};
  for (int half = 0; half < 2; ++half) {
    const SurfelTriangle triangle = two_rows.triangleAt(column, own.row, half);
    if (triangle.exists()) addWords(sizes, two_rows.sizeOf(triangle));
  }
  addSizes(images.sizes[own.scan], sizes);
}

constexpr int kBridgeColumns = 256;

/// A thread block takes one piece of a row. Most halves of a pixel's square are no triangle, so
/// those that are get listed first.
__global__ void __launch_bounds__(kBridgeColumns)
    findBridges(const __grid_constant__ Images images) {
  __shared__ uint16_t halves[2 * kBridgeColumns];
  __shared__ unsigned count;
  if (threadIdx.x == 0) count = 0;
  awaitEarlierKernel();
  const ImageRow own;
  if (own.row + 1 == kImageRows || !own.isReached(images)) return;
  const RangeImage image = images.imageOf(own.scan);
  const auto triangle_of = [&](int half) { return image.triangleAt(half / 2, own.row, half % 2); };
  const auto column = static_cast<int>(blockIdx.z * kBridgeColumns + threadIdx.x);
  for (const int half : {2 * column, 2 * column + 1}) {
    if (triangle_of(half).exists()) halves[atomicAdd(&count, 1)] = static_cast<uint16_t>(half);
  }
  __syncthreads();

  for (unsigned i = threadIdx.x; i < count; i += kBridgeColumns) {
    const SurfelTriangle triangle = triangle_of(halves[i]);
    const Float3 normal = normalOfBridge(image, images.spacingOf(own.scan), triangle);
    if (normal == Float3{}) continue;
    const Int3 units = normalInUnits(normal);
    for (const uint32_t corner : triangle.corners) {
      atomicAdd(&images.bridge_normals[corner].x, units.x);
      atomicAdd(&images.bridge_normals[corner].y, units.y);
      atomicAdd(&images.bridge_normals[corner].z, units.z);
    }
    images.bridges[atomicAdd(images.bridge_count, 1)] =
        static_cast<uint32_t>(2 * (own.scan * kImagePixels + own.row * kImageColumns) + halves[i]);
  }
}

struct MarkFoliage {
  RangeImages images;

  __device__ void operator()(const ScanView& view, const ScanSurfel& item, uint32_t number) const {
    if (view.bridges)
      images.surroundingsOf(item.scan).markFoliage(number, images.spacingOf(item.scan));
  }
};

}  // namespace

BridgeFinder::BridgeFinder(std::span<const ScanView> views, const Surfels& surfels,
                           Scratch& scratch)
    : surfels_(surfels),
      scans_(std::ranges::any_of(views, &ScanView::bridges) ? static_cast<unsigned>(views.size())
                                                            : 0) {
  if (scans_ == 0) return;
  const size_t pixels = size_t{scans_} * kImagePixels;
  images_ = {{.views = surfels.views,
              .bearings = scratch.array<Bearing>(surfels.capacity),
              .bridge_normals = scratch.zeros<Int3>(surfels.capacity),
              .sizes = scratch.zeros<TriangleSizes>(scans_),
              .nearest = scratch.array<uint32_t>(pixels),
              .foliage = scratch.zeros<uint8_t>(scans_ * kTiles),
              .bridges = scratch.array<uint32_t>(2 * pixels),
              .bridge_count = scratch.zeros<uint32_t>(1)},
             scratch.zeros<uint8_t>(scans_ * kImageRows),
             scratch.zeros<uint32_t>(pixels)};
}

void BridgeFinder::run(const Stream& stream) const {
  if (scans_ == 0) return;
  forEachSurfel(surfels_, stream, TakePixel{images_, surfels_.items});
  stream.launchEarly(findNearest, {kImageRows, scans_}, kImageColumns, images_);
  stream.launchEarly(findBridges, {kImageRows, scans_, kImageColumns / kBridgeColumns},
                     kBridgeColumns, images_);
  forEachSurfel(surfels_, stream, MarkFoliage{images_});
}

}  // namespace tsdf::cuda
