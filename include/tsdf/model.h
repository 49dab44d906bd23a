#pragma once

// A volume's surface made ready to hand over: cleaned, closed, simplified, textured and placed.

#include <filesystem>
#include <memory>
#include <optional>

#include "tsdf/frames.h"
#include "tsdf/settings.h"
#include "tsdf/surface.h"
#include "tsdf/up_axis.h"

namespace tsdf {

/// docs/meshes.md has the order of the steps. By default none does anything.
struct ModelOptions {
  /// Voxels that fewer than about so many frames saw count as unobserved.
  double min_weight = 0;
  /// Only the voxels with their centres in this box are meshed.
  std::optional<Region> bounds{};
  /// Drops the pieces that have fewer triangles. With 0, only crumbs go, and with 1 nothing does.
  std::uint32_t min_component = 0;
  /// Keeps only the piece with the most triangles.
  bool largest_piece = false;
  /// Gives the closed surface of the solid behind what was measured, within its convex hull.
  bool watertight = false;
  /// Closes the holes that are at most this far across.
  double fill_holes_m = 0;
  /// Rounds of smoothing that does not shrink, up to 1000.
  int smooth = 0;
  /// Simplifies to this share of the triangles, to this many, or as far as no vertex ends up this
  /// far from the surface, whichever comes first.
  std::optional<double> decimate{};
  std::optional<std::uint32_t> triangles{};
  std::optional<double> max_error_m{};
  /// Colours the surface from photos.
  bool texture = false;
  /// The size of a texel. With 0 it is about that of the photos' pixels.
  double texel_m = 0;
  /// Turns the model so that its floor faces this way.
  std::optional<UpAxis> up{};
  /// Moves the middle of its box to the origin. With `up`, it then stands on 0.
  bool center = false;
  /// Multiplies the coordinates.
  double scale = 1;

  /// Drops the surfaces that most frames saw through, such as those of passers-by. It needs the
  /// frames, so it is for the calls of <tsdf/pipeline.h>.
  bool drop_ghosts = false;
  /// Keeps only the thing that the cameras circle, without the floor, table or wall that it
  /// touches.
  bool isolate = false;
  /// Takes the teeth off open borders, and smooths each along its length.
  bool smooth_borders = false;
  /// As `max_error_m`, but in voxels, so that one value suits a scene of any size.
  std::optional<double> max_error_voxels{};
};

/// A colour image in host memory, for a texture. It points at your memory and owns none of it.
struct Photo {
  const std::uint8_t* colors = nullptr;
  int width = 0;
  int height = 0;
  Intrinsics intrinsics{};
  Transform world_from_camera{};
  ColorFormat color_format = ColorFormat::kRgb;
  /// The bytes from one row to the next, or 0 for no gaps.
  std::size_t row_stride_bytes = 0;
};

struct ModelTexture {
  struct Page {
    int width = 0;
    int height = 0;
    /// Red, green and blue, by rows from the top.
    std::vector<std::array<std::uint8_t, 3>> colors;
  };

  std::vector<Page> pages;
  /// For each triangle, the number of its page.
  std::vector<std::uint32_t> triangle_pages;
  /// For each triangle, its corners on that page, from (0, 0) at the top left to (1, 1).
  std::vector<std::array<std::array<float, 2>, 3>> triangle_uvs;
};

struct MadeModel;

/// What Volume::model() returns. It never changes, so it is cheap to copy, and any thread may use
/// it.
class Model {
 public:
  /// Private to the library.
  explicit Model(std::shared_ptr<const MadeModel> made) : made_(std::move(made)) {}

  [[nodiscard]] TriangleMesh mesh() const;
  /// It is empty unless ModelOptions::texture was set.
  [[nodiscard]] ModelTexture texture() const;
  /// The turn, shift and scale that `up`, `center` and `scale` applied.
  [[nodiscard]] Transform meshFromWorld() const;

  /// Both measures are those before ModelOptions::scale.
  [[nodiscard]] double areaM2() const;
  /// Nothing unless the mesh is closed. It is negative for a hollow, such as a room.
  [[nodiscard]] std::optional<double> volumeM3() const;

  /// Writes .glb, .obj, .ply or .stl, by the extension. The first two hold the texture, .obj
  /// in files beside it.
  SavedMesh save(const std::filesystem::path& path) const;

 private:
  std::shared_ptr<const MadeModel> made_;
};

}  // namespace tsdf
