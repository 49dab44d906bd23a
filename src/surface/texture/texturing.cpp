#include "surface/texture/texturing.h"

#include <set>

#include "base/parallel.h"
#include "surface/texture/atlas.h"
#include "surface/texture/chart_painter.h"
#include "surface/texture/photo_fitting.h"
#include "volume/mesh/mesh_measures.h"

namespace tsdf {
namespace {

/// By default, sharp photos of a large scene give no more than a browser can show.
constexpr double kMostDefaultTexels = 32e6;
/// A chart's rectangle, and its nodes, take about this much for each texel of surface.
constexpr double kBytesPerTexel = 24;
/// Cutting a mesh into charts takes about this much for each triangle.
constexpr size_t kCuttingBytesPerTriangle = 64;
constexpr size_t kMostKeptPhotoBytes = 512 * kMegabyte;

void requireTextureFits(double bytes, double texel_m, const MemoryBudget& memory) {
  memory.require(static_cast<size_t>(std::min(bytes, 0x1p60)),
                 concat("a texture with texels of ", texel_m, " m"),
                 Message("use a larger {texel}"));
}

void fitPhotos(const Canvas& canvas, PhotoSet& photo_set, double texel_m,
               const MemoryBudget& memory, const Observer& observer) {
  PhotoFitter fitter(canvas, photo_set, texel_m, memory.freeBytes(photo_set.batchBytes()) / 2);
  photo_set.forEachBatch(
      "reading photos", photo_set.all(),
      [&](std::span<const PhotoSet::Open* const> photos) { fitter.add(photos); });
  fitter.fit(observer);
}

void rankPhotos(Canvas& canvas, PhotoSet& photo_set) {
  photo_set.forEachBatch(
      "ranking photos", photo_set.all(),
      [&](std::span<const PhotoSet::Open* const> photos) { canvas.rank(photos, photo_set); },
      PhotoSet::Need::kVisibility);
}

/// Paints the charts from `first` to `end`, and reads only the photos that show them. Returns the
/// counts of seen texels, and of all.
std::pair<size_t, size_t> paintCharts(size_t first, size_t end, const Mesh& mesh,
                                      const Canvas& canvas, const Atlas& atlas, PhotoSet& photo_set,
                                      Texture& texture) {
  std::set<uint32_t> entries;
  for (size_t i = first; i < end; ++i)
    entries.insert(canvas.panels[i].entries.begin(), canvas.panels[i].entries.end());
  std::vector<std::unique_ptr<ChartPainter>> painters(end - first);
  parallelForInOrder(painters.size(), [&](size_t i) {
    painters[i] =
        std::make_unique<ChartPainter>(canvas.charts[first + i], canvas.panels[first + i], mesh);
  });
  const auto add = [&](std::span<const PhotoSet::Open* const> photos) {
    parallelForInOrder(painters.size(), [&](size_t i) {
      for (const PhotoSet::Open* photo : photos) {
        if (std::ranges::binary_search(canvas.panels[first + i].entries, photo->entry))
          painters[i]->add(photo->entry, photo->view, photo_set.entries[photo->entry].gains);
      }
    });
  };
  photo_set.forEachBatch("texturing", std::vector(entries.begin(), entries.end()), add);
  std::atomic<size_t> seen = 0;
  std::atomic<size_t> all = 0;
  parallelForInOrder(painters.size(), [&](size_t i) {
    const Atlas::Slot& slot = atlas.slotOf(first + i);
    Image& page = texture.pages[slot.page];
    painters[i]->paint(page.data<Rgba>() + slot.top * page.width() + slot.left, page.width(),
                       photo_set.shoulder);
    const auto [own_seen, own] = painters[i]->seenTexels();
    seen += own_seen;
    all += own;
    painters[i].reset();
  });
  return {seen, all};
}

/// Paints as many charts at a time as fit in memory. Returns the share of texels that were seen.
double paintInGroups(const Mesh& mesh, const Canvas& canvas, const Atlas& atlas,
                     PhotoSet& photo_set, const MemoryBudget& memory, Texture& texture) {
  platform::trimHeap();
  const size_t most_bytes = std::min(memory.freeBytes() / 2, 1024 * kMegabyte);
  size_t seen = 0;
  size_t all = 0;
  for (size_t first = 0, end = 0; first < canvas.charts.size(); first = end) {
    for (size_t bytes = 0; end < canvas.charts.size(); ++end) {
      bytes += ChartPainter::bytesFor(canvas.charts[end]);
      if (end > first && bytes > most_bytes) break;
    }
    const auto [own_seen, own] = paintCharts(first, end, mesh, canvas, atlas, photo_set, texture);
    seen += own_seen;
    all += own;
  }
  return static_cast<double>(seen) / static_cast<double>(std::max<size_t>(all, 1));
}

}  // namespace

size_t mostBytesToTexture(double area_m2, size_t triangles, double texel_m) {
  const double texels = texel_m > 0 ? area_m2 / (texel_m * texel_m) : kMostDefaultTexels;
  // A ragged surface fills its rectangles half as well, and has a chart for every eight triangles.
  const size_t chart_bytes =
      sizeof(Chart) + sizeof(NodeBundle) + kBundleSize * sizeof(Canvas::Ranking);
  return static_cast<size_t>(std::min(2 * kBytesPerTexel * texels, 0x1p50)) +
         triangles * (kCuttingBytesPerTriangle + sizeof(Patch) + chart_bytes / 8);
}

Texture makeTexture(const Mesh& mesh, const PhotoSource& photos, double texel_m,
                    const MemoryBudget& memory, const Observer& observer, TexturingFacts& facts) {
  PhotoSet photo_set(photos, mesh, memory, observer);
  if (photo_set.pixelM() == 0) {
    throw InputError(
        Message("{texture}: no photo shows the surface. Check that the photos are of "
                "this scene, and that their poses are in its frame."));
  }
  const double area_m2 = areaM2Of(mesh);
  if (texel_m == 0) texel_m = std::max(photo_set.pixelM(), std::sqrt(area_m2 / kMostDefaultTexels));
  photo_set.shrinkPixelsTo(texel_m);
  const size_t triangles = mesh.triangles.size();
  const double likely_bytes = std::min(kBytesPerTexel * area_m2 / (texel_m * texel_m), 0x1p49) +
                              static_cast<double>(triangles * kCuttingBytesPerTriangle);
  const size_t more_bytes = mostBytesToTexture(area_m2, triangles, texel_m) -
                            static_cast<size_t>(likely_bytes) + photo_set.batchBytes();
  requireTextureFits(likely_bytes, texel_m, memory.followedBy(more_bytes));

  observer.progress("cutting charts", 0, 0);
  const std::vector<Chart> charts = cutIntoCharts(mesh, texel_m, kMostPageSide);
  const Atlas atlas(charts);
  size_t painter_bytes = 0;
  for (const Chart& chart : charts)
    painter_bytes = std::max(painter_bytes, ChartPainter::bytesFor(chart));
  const size_t needed_bytes =
      atlas.bytes() + Canvas::bytesFor(charts) + 2 * painter_bytes + triangles * sizeof(Patch);
  requireTextureFits(static_cast<double>(needed_bytes), texel_m, memory);
  photo_set.keepPhotosIn(std::min(memory.freeBytes(needed_bytes) / 8, kMostKeptPhotoBytes));
  Canvas canvas(charts, mesh);
  fitPhotos(canvas, photo_set, texel_m, memory, observer);
  rankPhotos(canvas, photo_set);

  Texture texture = atlas.blankTexture(mesh);
  facts = {texel_m, charts.size(), photo_set.entries.size(),
           paintInGroups(mesh, canvas, atlas, photo_set, memory, texture)};
  for (Image& page : texture.pages) fillGapsBetweenCharts(page);
  return texture;
}

}  // namespace tsdf
