#include "surface/texture/canvas.h"

#include <bit>

#include "base/parallel.h"

namespace tsdf {

void Canvas::Ranking::offer(uint32_t entry, float score) {
  for (size_t end = kBestPhotos + 1; end > 0 && score > scores[end - 1]; --end) {
    const size_t place = end - 1;
    if (place < kBestPhotos) {
      scores[place + 1] = scores[place];
      entries[place + 1] = entries[place];
    }
    scores[place] = score;
    entries[place] = entry;
  }
}

float Canvas::Ranking::weightOf(uint32_t entry) const {
  // Most photos are in no place, and a loop with no branch tells that soonest.
  uint32_t score_bits = 0;
  for (size_t place = 0; place < kBestPhotos; ++place)
    score_bits |= std::bit_cast<uint32_t>(scores[place]) & -uint32_t{entries[place] == entry};
  if (score_bits == 0) return 0;
  return (std::bit_cast<float>(score_bits) - 0.99F * scores[kBestPhotos]) / scores[0];
}

Canvas::Canvas(std::span<const Chart> all_charts, const Mesh& mesh)
    : charts(all_charts), panels(charts.size()) {
  parallelForInOrder(charts.size(), [&](size_t i) {
    panels[i].nodes = nodesOf(charts[i], mesh);
    panels[i].rankings.resize(panels[i].nodes.size() * kBundleSize);
  });
}

size_t Canvas::bytesFor(std::span<const Chart> charts) {
  size_t bundles = 0;
  for (const Chart& chart : charts) bundles += divideRoundingUp(nodeCount(chart), kBundleSize);
  return bundles * (sizeof(NodeBundle) + kBundleSize * sizeof(Ranking)) +
         charts.size() * 4 * sizeof(Panel);
}

void Canvas::rank(std::span<const PhotoSet::Open* const> photos, const PhotoSet& photo_set) {
  parallelForInOrder(charts.size(), [&](size_t number) {
    Panel& panel = panels[number];
    for (const PhotoSet::Open* photo : photos) {
      if (!photo->view.mayShow(charts[number])) continue;
      const PhotoView::ChartView view(photo->view, charts[number]);
      const float steadiness = photo_set.entries[photo->entry].steadiness;
      bool is_shown = false;
      for (size_t bundle = 0; bundle < panel.nodes.size(); ++bundle) {
        Sights sights;
        if (!view.find(panel.nodes[bundle].places, sights)) continue;
        is_shown = true;
        const Bundle<float> cosines = view.cosinesAt(panel.nodes[bundle]);
        for (int i = 0; i < panel.nodes[bundle].count; ++i) {
          // This goes with the pixels that the photo has for each square metre there.
          const float pixels = greater(cosines[i], 0.05F) / (sights.depth_m[i] * sights.depth_m[i]);
          panel.rankings[bundle * kBundleSize + i].offer(photo->entry,
                                                         pixels * sights.trust[i] * steadiness);
        }
      }
      if (is_shown) panel.entries.push_back(photo->entry);
    }
  });
}

}  // namespace tsdf
