#include "cuda/bridges.cuh"
#include "rules/scans/surroundings.h"

namespace tsdf::cuda {
namespace {

/// The rows that a scan's regions reach. All zero stands for none, so the first counts from the
/// end.
struct RowSpan {
  int first_from_end;
  int end;

  [[nodiscard]] __device__ bool holds(int row) const {
    return row >= kImageRows - first_from_end && row < end;
  }
};

/// The range images of a batch, one after the other. Surfels are numbered through the whole batch.
struct Images {
  const ScanView* views;
  Bearing* bearings;
  Int3* bridge_normals;
  RowSpan* spans;
  TriangleSizes* sizes;
  uint32_t* shown;
  PixelWay* ways_in_column;
  uint32_t* nearest;
  uint8_t* halves;
  uint8_t* foliage;

  [[nodiscard]] __device__ SurfelImage shownOf(size_t scan) const {
    return {shown + scan * kImagePixels, 0, kImageRows};
  }
  [[nodiscard]] __device__ RangeImage imageOf(size_t scan) const {
    return {
        bearings, {nearest + scan * kImagePixels, 0, kImageRows}, rangeToleranceOf(views[scan])};
  }
  [[nodiscard]] __device__ Surroundings surroundingsOf(size_t scan) const {
    return {imageOf(scan), bridge_normals, foliage + scan * kTiles};
  }
};

struct Pixel {
  __device__ explicit Pixel(size_t index)
      : scan(index / kImagePixels),
        column(static_cast<int>(index % kImageColumns)),
        row(static_cast<int>(index % kImagePixels / kImageColumns)) {}

  size_t scan;
  int column;
  int row;
};

/// The steps that are taken for each surfel. Each needs the one before it done for all.
enum class Step : uint8_t { kFindBearing, kTakePixel, kMarkFoliage, kJudge };

template <Step kStep>
struct SurfelStep {
  Images images;
  const ScanSurfel* first;

  __device__ void takePixel(uint32_t scan, uint32_t number) const {
    const Bearing& bearing = images.bearings[number];
    if (!bearing.isInImage()) return;
    const SurfelImage shown = images.shownOf(scan);
    uint32_t* pixel = shown.pixels + shown.indexOf(bearing.pixelColumn(), bearing.pixelRow());
    for (uint32_t held = kNoSurfel;;) {
      const uint32_t found = atomicCAS(pixel, held, number);
      if (found == held || !takesPixel(bearing, images.bearings[found])) break;
      held = found;
    }
    // Few surfels widen the span, and a load is far cheaper than an atomic.
    RowSpan& span = images.spans[scan];
    const int first_from_end = kImageRows - (bearing.pixelRow() - kRegionReach);
    const int end = bearing.pixelRow() + kRegionReach + 1;
    if (first_from_end > span.first_from_end) atomicMax(&span.first_from_end, first_from_end);
    if (end > span.end) atomicMax(&span.end, end);
  }

  __device__ void operator()(const ScanView& view, uint32_t scan, Surfel& surfel) const {
    if (!view.bridges) return;
    // A surfel is the first member of its item.
    const auto number = static_cast<uint32_t>(reinterpret_cast<const ScanSurfel*>(&surfel) - first);
    if constexpr (kStep == Step::kFindBearing) {
      images.bearings[number] = bearingOf(view, surfel);
    } else if constexpr (kStep == Step::kTakePixel) {
      takePixel(scan, number);
    } else if constexpr (kStep == Step::kMarkFoliage) {
      images.surroundingsOf(scan).markFoliage(number, Spacing::of(images.sizes[scan]));
    } else {
      images.surroundingsOf(scan).judge(number, Spacing::of(images.sizes[scan]), surfel);
    }
  }
};

struct SearchColumn {
  Images images;

  __device__ void operator()(size_t index) const {
    const Pixel pixel(index);
    if (!images.spans[pixel.scan].holds(pixel.row)) return;
    PixelWay way = kNoWay;
    for (int step = -kRegionReach; step <= kRegionReach; ++step) {
      if (images.shownOf(pixel.scan).at(pixel.column, pixel.row + step) != kNoSurfel)
        way = lesser(way, wayByRows(step));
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
    images.nearest[index] = images.shownOf(pixel.scan).atEndOf(way, pixel.column, pixel.row);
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
    // A warp lies within one row, so all of its threads are here. One adds for them all.
    for (int i = 0; i < 3; ++i) {
      auto sum = static_cast<uint32_t>(sizes.of[i]);
      for (int apart = 16; apart > 0; apart /= 2) sum += __shfl_xor_sync(~0U, sum, apart);
      if (pixel.column % 32 == 0 && sum != 0)
        atomicAdd(atomicWord(images.sizes[pixel.scan].of + i), sum);
    }
  }
};

struct FindBridges {
  Images images;

  __device__ void operator()(size_t index) const {
    const Pixel pixel(index);
    if (pixel.row + 1 == kImageRows || !images.spans[pixel.scan].holds(pixel.row)) return;
    const RangeImage image = images.imageOf(pixel.scan);
    for (int half = 0; half < 2; ++half) {
      const SurfelTriangle triangle = image.triangleAt(pixel.column, pixel.row, half);
      if (!triangle.exists()) continue;
      const Float3 normal = normalOfBridge(image, Spacing::of(images.sizes[pixel.scan]), triangle);
      if (normal == Float3{}) continue;
      images.halves[index] |= 1 << half;
      const Int3 units = normalInUnits(normal);
      for (const uint32_t corner : triangle.corners) {
        atomicAdd(&images.bridge_normals[corner].x, units.x);
        atomicAdd(&images.bridge_normals[corner].y, units.y);
        atomicAdd(&images.bridge_normals[corner].z, units.z);
      }
    }
  }
};

struct ClearPixel {
  uint32_t* pixels;

  __device__ void operator()(size_t index) const { pixels[index] = kNoSurfel; }
};

}  // namespace

DeviceBridges findBridges(const DeviceSurfels& surfels, size_t scans, const ScanView* device_views,
                          const Stream& stream) {
  const size_t pixels = scans * kImagePixels;
  const DeviceArray<Bearing> bearings(surfels.items.size(), stream);
  const auto bridge_normals = DeviceArray<Int3>::zeros(surfels.items.size(), stream);
  const auto spans = DeviceArray<RowSpan>::zeros(scans, stream);
  const auto sizes = DeviceArray<TriangleSizes>::zeros(scans, stream);
  const DeviceArray<uint32_t> shown(pixels, stream);
  const DeviceArray<PixelWay> ways_in_column(pixels, stream);
  DeviceBridges bridges{{pixels, stream}, DeviceArray<uint8_t>::zeros(pixels, stream)};
  const auto foliage = DeviceArray<uint8_t>::zeros(scans * kTiles, stream);
  const Images images{device_views,          bearings.data(),        bridge_normals.data(),
                      spans.data(),          sizes.data(),           shown.data(),
                      ways_in_column.data(), bridges.nearest.data(), bridges.halves.data(),
                      foliage.data()};
  const ScanSurfel* first = surfels.items.data();

  stream.forEach(pixels, ClearPixel{shown.data()});
  forEachSurfel(surfels, device_views, stream, SurfelStep<Step::kFindBearing>{images, first});
  forEachSurfel(surfels, device_views, stream, SurfelStep<Step::kTakePixel>{images, first});
  stream.forEach(pixels, SearchColumn{images});
  stream.forEach(pixels, SearchRow{images});
  stream.forEach(pixels, SumSizes{images});
  stream.forEach(pixels, FindBridges{images});
  forEachSurfel(surfels, device_views, stream, SurfelStep<Step::kMarkFoliage>{images, first});
  forEachSurfel(surfels, device_views, stream, SurfelStep<Step::kJudge>{images, first});
  return bridges;
}

}  // namespace tsdf::cuda
