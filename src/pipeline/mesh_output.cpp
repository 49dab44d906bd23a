#include "pipeline/mesh_output.h"

#include "pipeline/posing/dataset_photos.h"
#include "volume/mesh/mesh_measures.h"

namespace tsdf {
namespace {

void reportPieces(const MeshExport& done, const std::vector<Message>& cures, Call& call) {
  Report& report = call.report;
  constexpr size_t kManySpecks = 1000;
  report.set("components", done.pieces.all);
  if (done.pieces.specks < kManySpecks) return;
  std::string text = concat(groupedText(done.pieces.specks), " loose pieces");
  for (size_t i = 0; i < cures.size(); ++i)
    text += concat(i == 0 ? "; to drop them, " : ", or ", cures[i].text(call.wording));
  report.line("specks", text);
}

void reportSurface(const MeshExport& done, Report& report) {
  const double volume_m3 = done.volume_m3.value_or(0);
  report.line("surface",
              concat(done.area_m2, " m², ",
                     done.volume_m3 ? concat("closed around ", volume_m3 < 0 ? "a hollow of " : "",
                                             std::fabs(volume_m3), " m³")
                                    : "not closed"));
  report.set("area", done.area_m2);
  report.set("closed", done.volume_m3.has_value());
  report.set("enclosed_volume", done.volume_m3 ? Json(volume_m3) : Json());
}

void reportTexture(const Texture& texture, const TexturingFacts& facts, Report& report) {
  const Image& first = texture.pages[0];
  report.line("texture", concat(countText(texture.pages.size(), "image"), " of ",
                                texture.pages.size() > 1 ? "up to " : "", first.width(), "x",
                                first.height(), ", texels of ", fixedText(1000 * facts.texel_m, 2),
                                " mm; ", countText(facts.photos, "photo"), " saw ",
                                fixedText(100 * facts.seen_share, 1), "% of it"));
  report.set("texture", {{"images", texture.pages.size()},
                         {"texel", facts.texel_m},
                         {"charts", facts.charts},
                         {"photos", facts.photos},
                         {"seen", facts.seen_share}});
}

void reportEdits(const MadeModel& model, const ModelOptions& options, Report& report) {
  if (const std::optional<double> area_m2 = model.ghost_area_m2) {
    if (*area_m2 > 0)
      report.line("ghosts",
                  concat(*area_m2, " m² dropped, which most frames saw through or few saw"));
    report.set("ghost_area", *area_m2);
  }
  if (const std::vector<double>& bars_m = model.added_bars_m; !bars_m.empty()) {
    report.line("added",
                concat(countText(bars_m.size(), "bar"), " of up to ", std::ranges::max(bars_m),
                       " m, where the frames show no end of a leg"));
    report.set("bars_added", bars_m.size());
  }
  if (options.fill_holes_m > 0) {
    report.line("filled", countText(model.holes_filled, "hole"));
    report.set("holes_filled", model.holes_filled);
  }
  if (model.decimation) {
    if (model.decimation->triangles_before > model.mesh.triangles.size()) {
      report.line("decimated",
                  concat("from ", countText(model.decimation->triangles_before, "triangle"),
                         model.decimation->is_bound ? ", with an error of at most "
                                                    : ", with an estimated error of ",
                         model.decimation->error_m, " m"));
    }
    report.set("decimation_error", model.decimation->error_m);
  }
  if (model.style.texture) reportTexture(*model.style.texture, model.texturing, report);
  if (!movesMesh(options)) return;
  const auto& [rows, shift] = model.mesh_from_world;
  report.set("mesh_from_world", Json::array({{rows.x.x, rows.x.y, rows.x.z, shift.x},
                                             {rows.y.x, rows.y.y, rows.y.z, shift.y},
                                             {rows.z.x, rows.z.y, rows.z.z, shift.z},
                                             {0, 0, 0, 1}}));
  const Bounds placed = boundsOf(model.mesh);
  report.line("placed", concat("from ", pointText(placed.min_m), " to ", pointText(placed.max_m)));
}

DepthSource depthsOf(const FusionPlan& plan) {
  std::vector<FrameJob> jobs;
  for (FrameJob job : plan.jobs) {
    job.color = false;
    job.range.max_m = DepthRange().max_m;
    if (!job.dataset->scans) jobs.push_back(job);
  }
  // The jobs point into the datasets.
  return {jobs.size(), [jobs, datasets = plan.datasets](size_t number, LoadedFrame& loaded) {
            loadFrame(jobs[number], loaded);
            return loaded.failure.empty();
          }};
}

}  // namespace

// A least weight is no such cure, since it also removes true surfaces that were seen little.
std::vector<Message> curesForSpecks(const VolumeHeader& header, const GivenOptions& given) {
  std::vector<Message> cures;
  if (!given.has("min-component"))
    cures.emplace_back("pass ", Setting{"min-component", toText(kSpeckTriangles)});
  // A LiDAR sees most surfaces only once.
  if (!header.hasScans() && !header.carved && !given.has("resume") && !given.has("shard"))
    cures.emplace_back("fuse with {carve}");
  return cures;
}

void requireTextureForItsOptions(const ModelOptions& model, const GivenOptions& given) {
  for (const char* name : {"texel", "photos"}) {
    const bool serves_ghosts = model.drop_ghosts && std::string_view(name) == "photos";
    if (given.has(name) && !model.texture && !serves_ghosts)
      throw InputError(
          Message(Setting{name}, " is for a texture. Add {texture}, or leave it out."));
  }
}

void doWithoutPhotos(const Message& reason, const InputOptions& input, ModelOptions& model,
                     const GivenOptions& given, Call& call) {
  if (!std::exchange(model.texture, false)) return;
  if (given.hasOwn("texture")) {
    throw InputError(Message("{texture} needs colour images, and ",
                             input.no_color ? Message("{no-color} leaves them out") : reason, "."));
  }
  if (!input.no_color) call.warn(Message("the model gets no texture, since ", reason));
}

void doWithoutDepths(const Message& reason, ModelOptions& model, const GivenOptions& given) {
  if (std::exchange(model.drop_ghosts, false) && given.hasOwn("drop-ghosts"))
    throw InputError(Message("{drop-ghosts} needs depth images, and ", reason, "."));
}

ModelFrames framesOf(const FusionPlan& plan, const ModelOptions& model, Call& call) {
  ModelFrames frames;
  if (model.drop_ghosts) frames.depths = depthsOf(plan);
  if (!model.texture || !hasPhotos(plan)) return frames;
  call.begin("opening the photos");
  frames.photos = photosOf(plan);
  call.report.endStage("photos");
  return frames;
}

MeshOutput::MeshOutput(const std::vector<Path>& paths, const ModelOptions& wanted,
                       GivenOptions given)
    : model(wanted), given_(std::move(given)), wants_texture_(wanted.texture) {
  if (paths.empty()) throw InputError(Message("there is no file to write. Name one as {output}."));
  for (const Path& path : paths) files_.emplace_back(path, &kWebPage);
  if (given_.hasOwn("texture")) requirePlaceForTexture(model, files_);
  model.texture &= holdsTexture(files_);
}

void MeshOutput::reportFiles(const MeshExport& done, Report& report) const {
  Json files = Json::array();
  for (const MeshFile& file : files_) {
    const bool is_textured = done.model && done.model->style.texture;
    const uint64_t bytes =
        file.bytesWritten(is_textured ? done.model->style.texture->pages.size() : 0);
    const std::string counts = concat(countText(done.triangles, "triangle"), ", ",
                                      groupedText(done.vertices), " vertices, ");
    report.line(files.empty() ? "mesh" : "", concat(file.path(), ": ", files.empty() ? counts : "",
                                                    bytesText(static_cast<double>(bytes))));
    files.push_back({{"path", toText(file.path())}, {"bytes", bytes}});
  }
  report.setPath("mesh", files_[0].path());
  report.set("mesh_files", std::move(files));
  report.set("triangles", done.triangles);
  report.set("vertices", done.vertices);
}

MeshExport MeshOutput::write(StreamedMesh& mesh, Map& map, const ModelFrames& frames,
                             Call& call) const {
  // Nobody expects colours of STL.
  const auto is_stl = [](const MeshFile& file) { return file.format().extension == ".stl"; };
  if (wants_texture_ && !holdsTexture(files_) && !std::ranges::all_of(files_, is_stl))
    call.warn(
        concat(files_[0].path(), " cannot hold the preset's texture. Write .glb, .html or .obj"));
  MeshExport done = exportMesh(mesh, map, model, frames, files_, call.observer);
  for (const std::string& warning : done.roundings) call.warn(warning);
  if (done.model) reportEdits(*done.model, model, call.report);
  reportFiles(done, call.report);
  reportSurface(done, call.report);
  reportPieces(done, curesForSpecks(map.header(), given_), call);
  call.report.endStage("write");
  if (!firstEditOf(model)) done.model.reset();
  return done;
}

}  // namespace tsdf
