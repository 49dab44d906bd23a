#pragma once

#include "texture/chart_texels.h"
#include "texture/photo_source.h"
#include "texture/texture.h"

namespace tsdf {

/// Each pixel of `small` becomes the mean of `factor` x `factor` of the image's.
void shrinkColors(const Image& image, int factor, Image& small);
/// The camera of such an image.
Viewpoint shrunk(const Viewpoint& view, int factor);

/// A photo, and what it shows of a mesh. It keeps its memory from one photo to the next.
class PhotoView {
 public:
  /// Where a point appears in the photo.
  struct Sight {
    float x = 0;
    float y = 0;
    float depth_m = 0;
    /// From 0 where the point is hidden, through little near outlines and borders, to 1.
    float trust = 0;
  };

  /// Takes places in one chart to the photo.
  class ChartView {
   public:
    ChartView(const PhotoView& photo, const Chart& chart);

    [[nodiscard]] Sight sightOf(Float3 place) const {
      return photo_.sightOf(origin_ + to_pixels_ * place);
    }
    /// The cosine between the node's normal and the way to the camera.
    [[nodiscard]] float cosineAt(const Node& node) const {
      return dot(node.normal, normalized(eye_ - node.place));
    }

   private:
    const PhotoView& photo_;
    Float3 origin_;
    Mat3<float> to_pixels_;
    Float3 eye_;
  };

  /// Returns false for a photo that is skipped.
  bool read(const PhotoSource& source, size_t number) { return source.read(number, photo_); }
  /// Shrinks the photo, and finds what it shows. `correction` moves its camera, in that camera's
  /// axes.
  void look(int shrink, const Pose& correction, const Rasterizer& mesh);

  [[nodiscard]] const Viewpoint& view() const { return view_; }
  [[nodiscard]] bool mayShow(const Chart& chart) const { return frustum_.meets(chart.ball); }
  [[nodiscard]] const Image& colors() const { return shrink_ > 1 ? shrunk_ : photo_.colors; }
  /// The mean colour of some pixels around a sight.
  [[nodiscard]] Float3 broadLevelsAt(const Sight& sight) const {
    return levelsAt(broad_, (sight.x + 0.5F) / kBroadPixels - 0.5F,
                    (sight.y + 0.5F) / kBroadPixels - 0.5F);
  }
  /// From 0 at the photo's border to 1 well inside it.
  [[nodiscard]] float centralityOf(const Sight& sight) const;
  /// The median depth of the mesh in the photo, if it shows any.
  [[nodiscard]] std::optional<double> typicalDepthM() const;
  [[nodiscard]] size_t bytes() const;

 private:
  static constexpr int kBroadPixels = 8;

  /// Some pixels of the photo, with the nearest surface there.
  struct Cell {
    float depth_m;
    float trust;
  };

  [[nodiscard]] Sight sightOf(Float3 projected) const {
    // A coarse mesh and a coarse map of depths put a point this share behind its own surface.
    constexpr float kHiddenFrom = 1.02F;
    const float inverse = 1 / projected.z;
    Sight sight{projected.x * inverse, projected.y * inverse, projected.z};
    const float column = (sight.x + 0.5F) * cells_per_pixel_;
    const float row = (sight.y + 0.5F) * cells_per_pixel_;
    if (!(projected.z > 0 && column >= 0 && row >= 0 && column < static_cast<float>(grid_.width) &&
          row < static_cast<float>(grid_.height)))
      return sight;
    const Cell& cell = cells_[static_cast<int>(row) * grid_.width + static_cast<int>(column)];
    if (projected.z < cell.depth_m * kHiddenFrom) sight.trust = cell.trust;
    return sight;
  }

  void drawMesh(const Rasterizer& mesh);
  void compareWithMeasuredDepth(const DepthFrame& frame);
  void distrustOutlines();

  PosedPhoto photo_;
  int shrink_ = 1;
  Image shrunk_;
  Image broad_;
  Viewpoint view_;
  Frustum frustum_;
  /// The camera whose pixels are the cells.
  Viewpoint grid_;
  float cells_per_pixel_ = 1;
  std::vector<Cell> cells_;
  /// The steps from each cell to the nearest outline.
  std::vector<uint8_t> steps_;
};

}  // namespace tsdf
