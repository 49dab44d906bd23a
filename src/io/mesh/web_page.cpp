#include "embedded/viewer_html.h"
#include "io/mesh/mesh_encoding.h"
#include "io/mesh/mesh_writer.h"
#include "io/text/json.h"
#include "io/text/markup.h"
#include "surface/mesh_picture.h"

namespace tsdf {
namespace {

std::string unitNameOf(double units_per_m) {
  if (units_per_m == 1) return "m";
  if (units_per_m == 100) return "cm";
  return units_per_m == 1000 ? "mm" : "units";
}

/// The view that the page opens with, in the coordinates of its GLB file's positions.
Json homeViewOf(const Mesh& mesh, const MeshEncoding& encoding) {
  const std::vector<Double3> points_m = pointsToShow(mesh, encoding);
  const Viewpoint camera = usualCamera(960, 720);
  const Pose world_from_camera = overviewPose(points_m, encoding.directions, camera);
  const Double3& eye_m = world_from_camera.translation_m;
  const Double3 ahead = world_from_camera.rotation * Double3{0, 0, 1};
  std::vector<double> depths_m;
  depths_m.reserve(points_m.size());
  for (const Double3& point_m : points_m) depths_m.push_back(dot(point_m - eye_m, ahead));
  std::ranges::sort(depths_m);
  const double distance_m =
      (depths_m[(depths_m.size() - 1) / 2] + depths_m[depths_m.size() / 2]) / 2;
  return {{"target", eye_m + ahead * distance_m - glbOriginM(mesh, encoding)},
          {"ahead", ahead},
          {"up", normalized(encoding.directions.up)},
          {"distance", distance_m},
          {"slope", camera.height / (2 * camera.intrinsics.fy)},
          {"unit", unitNameOf(encoding.scale)},
          {"twoSided", encoding.is_object}};
}

void writeWebPage(OutputFile& file, const Mesh& mesh, const MeshEncoding& encoding) {
  // The template has three marks, in this order. Nothing that fills one is searched again.
  std::string_view rest = embedded::kViewerHtml;
  const auto fill = [&](std::string_view mark, const std::string& text) {
    file.write(rest.substr(0, rest.find(mark)));
    file.write(text);
    rest.remove_prefix(rest.find(mark) + mark.size());
  };
  fill("@TITLE@", markupText(toText(encoding.path.stem())));
  fill("@HOME@", homeViewOf(mesh, encoding).dump());
  fill("@MODEL@", base64Of(encodeGlb(mesh, encoding)));
  file.write(rest);
}

}  // namespace

const MeshFormat kWebPage{
    .extension = ".html", .write = writeWebPage, .holds_texture = true, .copies = 6};

}  // namespace tsdf
