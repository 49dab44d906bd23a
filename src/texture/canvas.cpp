#include "texture/canvas.h"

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
  for (size_t place = 0; place < kBestPhotos; ++place) {
    if (entries[place] == entry && scores[place] > 0)
      return (scores[place] - 0.99F * scores[kBestPhotos]) / scores[0];
  }
  return 0;
}

Canvas::Canvas(std::span<const Chart> all_charts, const Mesh& mesh)
    : charts(all_charts), panels(charts.size()) {
  parallelFor(charts.size(), [&](size_t i) {
    panels[i].nodes = nodesOf(charts[i], mesh);
    panels[i].rankings.resize(panels[i].nodes.size());
  });
}

size_t Canvas::bytesFor(std::span<const Chart> charts) {
  size_t nodes = 0;
  for (const Chart& chart : charts)
    nodes += size_t{1} * nodesAlong(chart.width) * nodesAlong(chart.height);
  return nodes * (sizeof(Node) + sizeof(Ranking)) + charts.size() * 4 * sizeof(Panel);
}

void Canvas::rank(std::span<const Album::Open* const> photos, const Album& album) {
  parallelFor(charts.size(), [&](size_t number) {
    Panel& panel = panels[number];
    for (const Album::Open* photo : photos) {
      if (!photo->view.mayShow(charts[number])) continue;
      const PhotoView::ChartView view(photo->view, charts[number]);
      const float steadiness = album.entries[photo->entry].steadiness;
      bool is_shown = false;
      for (size_t i = 0; i < panel.nodes.size(); ++i) {
        if (panel.nodes[i].normal == Float3{}) continue;
        const PhotoView::Sight sight = view.sightOf(panel.nodes[i].place);
        if (sight.trust == 0) continue;
        // This goes with the pixels that the photo has for each square metre there.
        const float pixels =
            std::max(view.cosineAt(panel.nodes[i]), 0.05F) / (sight.depth_m * sight.depth_m);
        panel.rankings[i].offer(photo->entry, pixels * sight.trust * steadiness);
        is_shown = true;
      }
      if (is_shown) panel.entries.push_back(photo->entry);
    }
  });
}

}  // namespace tsdf
