#pragma once

#include "sensor/image_sampling.h"
#include "surface/texture/chart_texels.h"
#include "surface/texture/photo_source.h"
#include "surface/texture/texture.h"

namespace tsdf {

/// Each pixel of `small` becomes the mean of `factor` x `factor` of the image's.
void shrinkColors(const Image& image, int factor, Image& small);
/// The camera of such an image.
Viewpoint shrunk(const Viewpoint& view, int factor);

/// A disc in a photo, with its centre and its radius as x / z and y / z of the camera.
struct Spot {
  float x;
  float y;
  float radius;
};

/// A photo, and what it shows of a mesh. It keeps its memory from one photo to the next.
class PhotoView {
 public:
  /// Takes places in one chart to the photo.
  class ChartView {
   public:
    ChartView(const PhotoView& photo, const Chart& chart);

    /// Returns whether the photo shows any of the places; only then are `sights` set.
    bool find(const Float3Bundle& places, Sights& sights) const {
      return findSights(places, to_pixels_, to_cells_, cells_, sights);
    }
    /// The cosines between the nodes' normals and the ways to the camera.
    [[nodiscard]] Bundle<float> cosinesAt(const NodeBundle& nodes) const;

   private:
    Projection to_pixels_;
    Projection to_cells_;
    SurfaceCells cells_;
    Float3 eye_;
  };

  /// Returns false for a photo that is skipped.
  bool read(const PhotoSource& source, size_t number) { return source.read(number, photo_); }
  /// Shrinks the photo, and finds what it shows from its given pose.
  void look(int shrink, const Rasterizer& mesh);
  /// Moves the camera from its given pose, in its own axes. The move is small, so it changes where
  /// points appear, and not which are hidden.
  void correctPose(const Pose& correction);
  /// Leaves next to no trust in the middle of each spot, so that any other photo comes first there.
  void distrust(std::span<const Spot> spots);
  /// Gives up all but the memory that only look() needs, which serves the next photo.
  [[nodiscard]] PhotoView release();
  /// A small copy that still tells where points appear, and which are hidden.
  [[nodiscard]] PhotoView withoutColors() const;

  [[nodiscard]] const Viewpoint& view() const { return view_; }
  [[nodiscard]] bool mayShow(const Chart& chart) const { return grid_frustum_.meets(chart.ball); }
  [[nodiscard]] const Image& colors() const { return shrink_ > 1 ? shrunk_ : photo_.colors; }
  /// The mean colour of some pixels around each sight.
  [[nodiscard]] Float3Bundle broadLevelsAt(const Sights& sights) const {
    return levelsAt(broad_, kBroadPixels, sights);
  }
  /// From 0 at the photo's border to 1 well inside it.
  [[nodiscard]] Bundle<float> centralitiesOf(const Sights& sights) const;
  /// The median depth of the mesh in the photo, if it shows any.
  [[nodiscard]] std::optional<double> typicalDepthM() const;
  [[nodiscard]] size_t bytes() const;

 private:
  static constexpr int kBroadPixels = 8;

  void drawMesh(const Rasterizer& mesh);
  void distrustBlankPixels();
  void compareWithMeasuredDepth(const DepthFrame& frame);
  void distrustOutlines();

  PosedPhoto photo_;
  int shrink_ = 1;
  Image shrunk_;
  Image broad_;
  Viewpoint view_;
  ViewFrustum frustum_;
  /// The camera whose pixels are the SurfaceCells. It keeps the given pose.
  Viewpoint grid_;
  ViewFrustum grid_frustum_;
  std::vector<float> depths_m_;
  std::vector<float> trusts_;
};

}  // namespace tsdf
