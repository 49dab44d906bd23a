#include "surface/mesh_picture.h"

#include "base/parallel.h"
#include "sensor/image_sampling.h"
#include "volume/mesh/mesh_measures.h"
#include "volume/raycast/rasterizer.h"

namespace tsdf {
namespace {

Float3 surfaceLevelsAt(const StyledMesh& model, const Fragment& fragment) {
  const Float3 weights = fragment.weights.as<float>();
  const Texture* texture = model.style.texture.get();
  if (texture != nullptr && texture->patches[fragment.triangle].page != Patch::kNoPage) {
    const auto& [number, corners] = texture->patches[fragment.triangle];
    const Image& page = texture->pages[number];
    float place[2];
    for (int i = 0; i < 2; ++i) {
      place[i] = dot(weights, Float3{corners[0][i], corners[1][i], corners[2][i]});
      place[i] -= std::floor(place[i]);
    }
    return levelsAt(page, place[0] * static_cast<float>(page.width()) - 0.5F,
                    place[1] * static_cast<float>(page.height()) - 0.5F);
  }
  Float3 levels{};
  for (int i = 0; i < 3; ++i)
    levels =
        levels +
        levelsOf(model.mesh.vertices[model.mesh.triangles[fragment.triangle].vertices[i]].color) *
            weights[i];
  return levels;
}

Double3 normalAt(const Mesh& mesh, const Fragment& fragment) {
  Double3 sum{};
  for (int i = 0; i < 3; ++i)
    sum = sum + mesh.vertices[mesh.triangles[fragment.triangle].vertices[i]].normal.as<double>() *
                    fragment.weights[i];
  if (length(sum) == 0) sum = facingOf(mesh, mesh.triangles[fragment.triangle]);
  return fragment.is_front ? sum : -sum;
}

/// The fragment that each pixel shows. Where there is none, its depth is infinite.
std::vector<Fragment> shownFragments(const Rasterizer& rasterizer, const Viewpoint& view,
                                     bool shows_backs, double cutaway_m) {
  std::vector<Fragment> shown(static_cast<size_t>(view.width) * view.height,
                              {0, 0, INFINITY, {}, false});
  std::vector<double> backs_m(shown.size(), INFINITY);
  if (cutaway_m > 0 && !shows_backs) {
    rasterizer.draw(view, [&](const Fragment& fragment) {
      if (!fragment.is_front)
        backs_m[fragment.pixel] = std::min(backs_m[fragment.pixel], fragment.depth_m);
    });
  }
  rasterizer.draw(view, [&](const Fragment& fragment) {
    const double behind_m = fragment.depth_m - backs_m[fragment.pixel];
    if ((fragment.is_front || shows_backs) && fragment.depth_m < shown[fragment.pixel].depth_m &&
        !(behind_m > 0 && behind_m < cutaway_m))
      shown[fragment.pixel] = fragment;
  });
  return shown;
}

}  // namespace

Array<RayPixel> drawMesh(const StyledMesh& model, const Viewpoint& view, Shading shading,
                         double cutaway_m) {
  constexpr int kBandRows = 32;
  const Rasterizer rasterizer(model.mesh);
  const Mat3<double> camera_from_world = view.world_from_camera.inverse().rotation;
  Array<RayPixel> pixels(static_cast<size_t>(view.width) * view.height);
  parallelFor(divideRoundingUp(view.height, kBandRows), [&](size_t number) {
    const int top = static_cast<int>(number) * kBandRows;
    Viewpoint band = view;
    band.height = std::min(kBandRows, view.height - top);
    band.intrinsics.cy -= top;
    RayPixel* pixel = &pixels[static_cast<size_t>(top) * view.width];
    for (const Fragment& fragment :
         shownFragments(rasterizer, band, model.style.is_object, cutaway_m)) {
      *pixel++ =
          std::isinf(fragment.depth_m)
              ? RayPixel{}
              : RayPixel{static_cast<float>(fragment.depth_m),
                         shaded(shading, surfaceLevelsAt(model, fragment),
                                normalized(camera_from_world * normalAt(model.mesh, fragment))
                                    .as<float>())};
    }
  });
  return pixels;
}

std::vector<Double3> pointsToShow(const Mesh& mesh, const MeshStyle& style) {
  if (!style.is_object) return spreadOver(mesh);
  const auto [least_m, most_m] = boundsOf(mesh);
  std::vector<Double3> corners_m;
  for (const double x : {least_m.x, most_m.x}) {
    for (const double y : {least_m.y, most_m.y})
      corners_m.insert(corners_m.end(), {{x, y, least_m.z}, {x, y, most_m.z}});
  }
  return corners_m;
}

}  // namespace tsdf
