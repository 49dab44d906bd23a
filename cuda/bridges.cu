#include "cuda/bridges.cuh"

#include "cuda/team.cuh"

namespace tsdf::cuda {

/// The rows that a scan's regions reach. All zero stands for none, so the first counts from the
/// end.
struct BridgeFinder::RowSpan {
  int first_from_end;
  int end;

  [[nodiscard]] __device__ bool holds(int row) const {
    return row >= kImageRows - first_from_end && row < end;
  }
};

namespace {

/// What only the steps below need of the images.
struct Images : RangeImages {
  BridgeFinder::RowSpan* spans;
  /// One more than the number of the surfel in each pixel, so that 0 is kNoSurfel.
  uint32_t* shown_plus_1;
  PixelWay* ways_in_column;

  [[nodiscard]] __device__ SurfelImage shownPlus1Of(size_t scan) const {
    return {shown_plus_1 + scan * kImagePixels, 0, kImageRows};
  }
};

struct Pixel {
  __device__ explicit Pixel(size_t index)
      : scan(static_cast<uint32_t>(index) / kImagePixels),
        column(static_cast<int>(index % kImageColumns)),
        row(static_cast<int>(static_cast<uint32_t>(index) % kImagePixels / kImageColumns)) {}

  size_t scan;
  int column;
  int row;
};

struct TakePixel {
  Images images;
  const ScanSurfel* surfels;

  __device__ void operator()(const ScanView& view, const ScanSurfel& item, uint32_t number) const {
    if (!view.bridges) return;
    const Bearing bearing = images.bearings[number] = bearingOf(view, item.surfel);
    if (!bearing.isInImage()) return;
    const SurfelImage shown = images.shownPlus1Of(item.scan);
    uint32_t* pixel = shown.pixels + shown.indexOf(bearing.pixelColumn(), bearing.pixelRow());
    for (uint32_t held = 0;;) {
      const uint32_t found = atomicCAS(pixel, held, number + 1);
      // The rival's bearing may not have been stored yet.
      if (found == held || !takesPixel(bearing, bearingOf(view, surfels[found - 1].surfel))) break;
      held = found;
    }
    // Few surfels widen the span, and a load is far cheaper than an atomic.
    BridgeFinder::RowSpan& span = images.spans[item.scan];
    const int first_from_end = kImageRows - (bearing.pixelRow() - kRegionReach);
    const int end = bearing.pixelRow() + kRegionReach + 1;
    if (first_from_end > span.first_from_end) atomicMax(&span.first_from_end, first_from_end);
    if (end > span.end) atomicMax(&span.end, end);
  }
};

struct SearchColumn {
  Images images;

  __device__ void operator()(size_t index) const {
    const Pixel pixel(index);
    if (!images.spans[pixel.scan].holds(pixel.row)) return;
    PixelWay way = kNoWay;
    for (int step = -kRegionReach; step <= kRegionReach; ++step) {
      const uint32_t shown = images.shownPlus1Of(pixel.scan).at(pixel.column, pixel.row + step);
      if (shown != 0 && shown != kNoSurfel) way = lesser(way, wayByRows(step));
    }
    images.ways_in_column[index] = way;
  }
};

struct SearchRow {
  Images images;

  __device__ void operator()(size_t index) const {
    const Pixel pixel(index);
    PixelWay way = kNoWay;
    if (images.spans[pixel.scan].holds(pixel.row)) {
      const PixelWay* row = images.ways_in_column + (index - pixel.column);
      for (int step = -kRegionReach; step <= kRegionReach; ++step) {
        const PixelWay in_column = row[(pixel.column + step) & (kImageColumns - 1)];
        way = lesser(way, static_cast<PixelWay>(in_column + wayByColumns(step)));
      }
    }
    const uint32_t shown = images.shownPlus1Of(pixel.scan).atEndOf(way, pixel.column, pixel.row);
    images.nearest[index] = shown != kNoSurfel ? shown - 1 : kNoSurfel;
  }
};

struct SumSizes {
  Images images;

  __device__ void operator()(size_t index) const {
    const Pixel pixel(index);
    if (pixel.row + 1 == kImageRows || !images.spans[pixel.scan].holds(pixel.row)) return;
    const RangeImage image = images.imageOf(pixel.scan);
    TriangleSizes sizes{};
    for (int half = 0; half < 2; ++half) {
      const SurfelTriangle triangle = image.triangleAt(pixel.column, pixel.row, half);
      if (triangle.exists()) addWords(sizes, image.sizeOf(triangle));
    }
    // A warp lies within one row, so all of its threads are here. Three add for them all.
    const Warp warp;
    int own_sum = 0;
    for (int i = 0; i < 3; ++i) {
      const int sum =
          warp.valueOf(kWarpThreads - 1, warp.runningSum(static_cast<int>(sizes.of[i])));
      if (warp.lane == i) own_sum = sum;
    }
    if (own_sum != 0) atomicAdd(atomicWord(images.sizes[pixel.scan].of + warp.lane), own_sum);
  }
};

/// A thread takes one half of a pixel's square.
struct FindBridge {
  Images images;

  __device__ void operator()(size_t name) const {
    const Pixel pixel(name / 2);
    if (pixel.row + 1 == kImageRows || !images.spans[pixel.scan].holds(pixel.row)) return;
    const RangeImage image = images.imageOf(pixel.scan);
    const SurfelTriangle triangle =
        image.triangleAt(pixel.column, pixel.row, static_cast<int>(name % 2));
    if (!triangle.exists()) return;
    const Float3 normal = normalOfBridge(image, images.spacingOf(pixel.scan), triangle);
    if (normal == Float3{}) return;
    const Int3 units = normalInUnits(normal);
    for (const uint32_t corner : triangle.corners) {
      atomicAdd(&images.bridge_normals[corner].x, units.x);
      atomicAdd(&images.bridge_normals[corner].y, units.y);
      atomicAdd(&images.bridge_normals[corner].z, units.z);
    }
    images.bridges[atomicAdd(images.bridge_count, 1)] = static_cast<uint32_t>(name);
  }
};

struct MarkFoliage {
  RangeImages images;

  __device__ void operator()(const ScanView& view, const ScanSurfel& item, uint32_t number) const {
    if (view.bridges)
      images.surroundingsOf(item.scan).markFoliage(number, images.spacingOf(item.scan));
  }
};

}  // namespace

BridgeFinder::BridgeFinder(const Surfels& surfels, size_t scans, Zeroing& zeroing,
                           const Stream& stream)
    : surfels_(surfels) {
  if (scans == 0) return;
  const size_t pixels = scans * kImagePixels;
  bearings_ = {surfels.capacity, stream};
  bridge_normals_ = zeroing.zeros<Int3>(surfels.capacity);
  spans_ = zeroing.zeros<RowSpan>(scans);
  sizes_ = zeroing.zeros<TriangleSizes>(scans);
  shown_ = zeroing.zeros<uint32_t>(pixels);
  ways_in_column_ = {pixels, stream};
  nearest_ = {pixels, stream};
  foliage_ = zeroing.zeros<uint8_t>(scans * kTiles);
  bridges_ = {2 * pixels, stream};
  bridge_count_ = zeroing.zeros<uint32_t>(1);
}

RangeImages BridgeFinder::images() const {
  return {surfels_.views,  bearings_.data(), bridge_normals_.data(), sizes_.data(),
          nearest_.data(), foliage_.data(),  bridges_.data(),        bridge_count_.data()};
}

void BridgeFinder::run(const Stream& stream) const {
  const size_t pixels = nearest_.size();
  if (pixels == 0) return;
  const Images all{images(), spans_.data(), shown_.data(), ways_in_column_.data()};
  forEachSurfel(surfels_, stream, TakePixel{all, surfels_.items});
  stream.forEach(pixels, SearchColumn{all});
  stream.forEach(pixels, SearchRow{all});
  stream.forEach(pixels, SumSizes{all});
  stream.forEach(2 * pixels, FindBridge{all});
  forEachSurfel(surfels_, stream, MarkFoliage{images()});
}

}  // namespace tsdf::cuda
