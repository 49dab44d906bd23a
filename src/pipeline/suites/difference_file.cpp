#include "pipeline/suites/difference_file.h"

#include "analysis/comparison_pictures.h"
#include "io/geometry/grid_file.h"
#include "io/image/encoder_memory.h"
#include "io/image/image_file.h"
#include "io/mesh/mesh_writer.h"
#include "io/module_loader.h"
#include "volume/blocks/stream_adapters.h"
#include "volume/mesh/mesher.h"

namespace tsdf {
namespace {

constexpr int kDifferenceWidth = 960;

bool writeDifferenceMesh(const Path& path, const Field& colored, const MemoryBudget& memory,
                         const Observer& observer) {
  // The two sides have streams of their own.
  StreamedMesh mesh(colored.blocks, meshRule(colored.settings, 0), memory.freeBytes(streamBytes()));
  if (mesh.triangles() == 0) return false;
  const MeshFile file(path, &kWebPage);
  const MeshStyle style{true, colored.settings.voxel_size_m};
  std::string rounding;
  if (colored.shift_m == Double3{} && file.takesParts()) {
    rounding = file.write(mesh, style, [](const Mesh&) {});
  } else {
    Mesh whole = mesh.joined(memory, file.format().copies * mesh.bytes(),
                             Message(path, ": not written: this {diff}"),
                             Message("write .ply, or a part with {bounds}"));
    for (Vertex& vertex : whole.vertices) vertex.position_m = vertex.position_m + colored.shift_m;
    rounding = file.write(whole, style);
  }
  if (!rounding.empty()) observer.warn(rounding);
  return true;
}

bool writeDifferencePicture(const Path& path, const Verdict& verdict, const MemoryBudget& memory) {
  requireRoomForEncoder(memory, ComparisonPictures::bytesFor(verdict, kDifferenceWidth),
                        concat(path, ": not written: the picture"));
  // The encoder's libraries are loaded first, so that the budget sees them.
  (void)imageCodecs();
  const std::optional<Image> picture =
      ComparisonPictures(verdict, kDifferenceWidth, memory).ofDifference();
  if (picture) writeImage(path, *picture);
  return picture.has_value();
}

}  // namespace

Output differenceOutput(const Path& path) {
  if (extensionOf(path) == ".stl" || extensionOf(path) == ".bin")
    throw InputError(
        concat(path, ": that format cannot show differences. Use .png, .ply or .vti."));
  if (isGridPath(path)) return gridOutput(path);
  return isPicturePath(path) ? pictureOutput(path) : MeshFile(path, &kWebPage).outputs(false)[0];
}

bool writeDifference(const Path& path, const Verdict& verdict, const MemoryBudget& memory,
                     const Observer& observer) {
  if (!isPicturePath(path)) {
    if (writeDifferenceMesh(path, verdict.colored(), memory, observer)) return true;
  } else if (writeDifferencePicture(path, verdict, memory)) {
    return true;
  }
  observer.warn(concat(path, ": not written, since neither side has a surface."));
  return false;
}

std::string differenceLegend(const Verdict& verdict) {
  return concat("blue is equal, red ", verdict.colorScaleM(),
                " m apart or more, magenta on one side only");
}

}  // namespace tsdf
