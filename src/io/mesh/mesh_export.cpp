#include "io/mesh/mesh_export.h"

#include <utility>

#include "base/parallel.h"
#include "volume/mesh/mesh_components.h"
#include "volume/mesh/mesh_measures.h"

namespace tsdf {
namespace {

/// Writes one mesh to several files, and measures it on the way to the first.
class Exporter {
 public:
  Exporter(StreamedMesh& mesh, Map& map, const ModelOptions& options, const Observer& observer)
      : mesh_(mesh),
        map_(map),
        options_(options),
        observer_(observer),
        voxel_m_(map.header().settings.voxel_size_m),
        meter_(voxel_m_ * options.scale) {
    if (mesh.pieces() && !firstEditOf(options)) {
      done_.pieces = *mesh.pieces();
    } else {
      finder_.emplace([this](uint64_t triangles) { done_.pieces.add(triangles); });
    }
  }

  MeshExport write(std::span<const MeshFile> files, const ModelFrames& frames) {
    std::vector<MeshFile> whole;
    for (const MeshFile& file : files) {
      if (file.takesParts() && !firstEditOf(options_)) {
        attempt(file, [&] { return writeInParts(file); });
      } else {
        whole.push_back(file);
      }
    }
    if (!whole.empty()) failure_.attempt([&] { writeWhole(whole, frames); });
    if (failure_.happened()) noteWhichAreWritten(files);
    failure_.rethrow();

    std::erase(done_.roundings, "");
    done_.area_m2 = meter_.areaM2(voxel_m_);
    done_.volume_m3 = meter_.volumeM3(voxel_m_);
    return std::move(done_);
  }

 private:
  void noteWhichAreWritten(std::span<const MeshFile> files) const {
    std::vector<std::string> others;
    for (const MeshFile& file : files) {
      if (std::ranges::count(written_, toText(file.path())) == 0)
        others.push_back(toText(file.path()));
    }
    if (files.size() == 1) return;
    observer_.note(concat(written_.empty() ? "" : concat("written: ", join(written_, ", "), "; "),
                          "not written: ", join(others, ", ")));
  }

  void attempt(const MeshFile& file, const std::function<std::string()>& write_it) {
    observer_.progress("writing", 0, 0);
    if (failure_.attempt([&] { done_.roundings.push_back(write_it()); }))
      written_.push_back(toText(file.path()));
  }

  void measure(const Mesh& part) {
    const auto find_pieces = [&] {
      if (finder_) finder_->add(part);
    };
    runTogether(find_pieces, [&] { meter_.add(part); });
    done_.vertices += part.vertices.size();
    done_.triangles += part.triangles.size();
  }

  std::string writeInParts(const MeshFile& file) {
    const bool measures = !std::exchange(is_measured_, true);
    return file.write(mesh_, {map_.summary().colored_blocks > 0, voxel_m_}, [&](const Mesh& part) {
      if (measures) measure(part);
    });
  }

  void writeWhole(std::span<const MeshFile> files, const ModelFrames& frames) {
    FirstFailure texturing;
    ModelUse use{concat(files[0].path(), ": not written: "), whatNeedsWholeMesh(options_, files)};
    use.texturing_failure = &texturing;
    for (const MeshFile& file : files)
      use.copies = std::max<size_t>(use.copies, file.format().copies);
    const MadeModel& model =
        done_.model.emplace(makeModel(mesh_, map_, options_, frames, use, observer_));

    // Even a stop in the middle of texturing leaves a model that the other formats can take.
    std::optional<StopScope> despite_stop;
    if (!failure_.attempt([&] { texturing.rethrow(); })) despite_stop.emplace();
    if (!is_measured_) measure(model.mesh);
    for (const MeshFile& file : files) {
      if (texturing.happened() && file.format().holds_texture) continue;
      attempt(file, [&] { return file.write(model.mesh, model.style); });
    }
  }

  StreamedMesh& mesh_;
  Map& map_;
  const ModelOptions& options_;
  const Observer& observer_;
  double voxel_m_;
  MeshMeter meter_;
  /// There is none if the pieces are known already.
  std::optional<ComponentFinder> finder_;
  bool is_measured_ = false;
  MeshExport done_;
  FirstFailure failure_;
  std::vector<std::string> written_;
};

}  // namespace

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

std::vector<Output> outputsOf(const ModelOptions& options, std::span<const MeshFile> files) {
  std::vector<Output> all;
  for (const MeshFile& file : files)
    std::ranges::copy(file.outputs(options.texture), std::back_inserter(all));
  return all;
}

MeshExport exportMesh(StreamedMesh& mesh, Map& map, const ModelOptions& options,
                      const ModelFrames& frames, std::span<const MeshFile> files,
                      const Observer& observer) {
  requireSurface(mesh, map, options, concat(files[0].path(), ": not written: "));
  return Exporter(mesh, map, options, observer).write(files, frames);
}

}  // namespace tsdf
