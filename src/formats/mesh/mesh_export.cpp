#include "formats/mesh/mesh_export.h"

#include "base/parallel.h"
#include "mesh/mesh_components.h"
#include "mesh/mesh_measures.h"

namespace tsdf {

Message whatNeedsWholeMesh(const ModelOptions& options, std::span<const MeshFile> files) {
  if (const std::optional<Setting> edit = firstEditOf(options)) return *edit;
  const auto whole = std::ranges::find_if_not(files, &MeshFile::takesParts);
  return whole != files.end() ? Message("writing ", whole->format().extension) : Message();
}

bool holdsTexture(std::span<const MeshFile> files) {
  return std::ranges::any_of(files,
                             [](const MeshFile& file) { return file.format().holds_texture; });
}

void requirePlaceForTexture(const ModelOptions& options, std::span<const MeshFile> files) {
  if (!options.texture || holdsTexture(files)) return;
  throw InputError(Message(files[0].path(),
                           ": this format cannot hold a {texture}. Write .glb, .html or .obj."));
}

MeshExport exportMesh(StreamedMesh& mesh, Map& map, const ModelOptions& options,
                      const PhotoSource* photos, std::span<const MeshFile> files,
                      const Observer& observer) {
  ModelUse use{concat(files[0].path(), ": not written: "), whatNeedsWholeMesh(options, files)};
  requireSurface(mesh, map, options, use.where);
  MeshExport done;
  const double voxel_m = map.header().settings.voxel_size_m;
  MeshMeter meter(voxel_m * options.scale);
  ComponentFinder finder([&](uint64_t triangles) {
    ++done.pieces;
    done.specks += triangles < kSpeckTriangles ? 1 : 0;
  });
  const auto measure = [&](const Mesh& part) {
    runTogether([&] { finder.add(part); }, [&] { meter.add(part); });
    done.vertices += part.vertices.size();
    done.triangles += part.triangles.size();
  };
  if (use.need.empty()) {
    const MeshStyle style{map.summary().colored_blocks > 0, voxel_m};
    done.roundings.push_back(files[0].write(mesh, style, measure));
    for (const MeshFile& file : files.subspan(1))
      done.roundings.push_back(file.write(mesh, style, [](const Mesh&) {}));
  } else {
    for (const MeshFile& file : files)
      use.copies = std::max<size_t>(use.copies, file.format().copies);
    const MadeModel& model =
        done.model.emplace(makeModel(mesh, map, options, photos, use, observer));
    measure(model.mesh);
    for (const MeshFile& file : files)
      done.roundings.push_back(file.write(model.mesh, model.style));
  }
  std::erase(done.roundings, "");
  done.area_m2 = meter.areaM2(voxel_m);
  done.volume_m3 = meter.volumeM3(voxel_m);
  return done;
}

}  // namespace tsdf
