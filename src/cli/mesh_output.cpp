#include "cli/mesh_output.h"

#include "mesh/mesh_measures.h"
#include "posing/dataset_photos.h"

namespace tsdf {
namespace {

void reportPieces(const MeshExport& done, const std::vector<Message>& cures, Report& report) {
  constexpr size_t kManySpecks = 1000;
  report.set("components", done.pieces);
  if (done.specks < kManySpecks) return;
  std::string text = concat(groupedText(done.specks), " loose pieces");
  for (size_t i = 0; i < cures.size(); ++i)
    text += concat(i == 0 ? "; to drop them, " : ", or ", cures[i].text(asFlag));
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
  if (options.fill_holes_m > 0) {
    report.line("filled", countText(model.holes_filled, "hole"));
    report.set("holes_filled", model.holes_filled);
  }
  if (model.decimation) {
    if (model.decimation->triangles_before > model.mesh.triangles.size()) {
      report.line("decimated",
                  concat("from ", countText(model.decimation->triangles_before, "triangle"),
                         options.max_error_m ? ", with an error of at most "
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

}  // namespace

// A least weight is no such cure, since it also removes true surfaces that were seen little.
std::vector<Message> curesForSpecks(const VolumeHeader& header, const OptionValues& options) {
  std::vector<Message> cures;
  if (!options.has("min-component"))
    cures.emplace_back("pass ", Setting{"min-component", toText(kSpeckTriangles)});
  // A LiDAR sees most surfaces only once.
  if (!header.hasScans() && !header.carved && !options.has("resume") && !options.has("shard"))
    cures.emplace_back("fuse with {carve}");
  return cures;
}

OptionGroup datasetOptions(std::string_view title) {
  OptionGroup inputs{title, {}};
  const std::vector<OptionGroup> groups = fusionOptionGroups();
  // The first group shapes a volume, and none is made from this dataset.
  for (const OptionGroup& group : std::span(groups).subspan(1))
    inputs.options.insert(inputs.options.end(), group.options.begin(), group.options.end());
  return inputs;
}

OptionGroup photoOptions() {
  OptionGroup group = datasetOptions("Reading the dataset of --photos");
  const OptionGroup for_clouds = cloudOptions();
  std::erase_if(group.options, [&](const Option& option) {
    return option.name.starts_with("track") || option.name == "refine" ||
           findOption({&for_clouds, 1}, option.name) != nullptr;
  });
  return group;
}

Observer observerOf(Report& report, Console& console) {
  Observer observer = console.observer();
  observer.end_stage = [&report](const char* stage) { report.endStage(stage); };
  return observer;
}

MeshOutput::MeshOutput(const std::vector<Path>& paths, const OptionValues& options)
    : options_(options), model_options_(readModelOptions(options)) {
  for (const Path& path : paths) files_.emplace_back(path, &kWebPage);
  if (options.isOwn("texture")) requirePlaceForTexture(model_options_, files_);
  model_options_.texture &= holdsTexture(files_);
}

void MeshOutput::doWithoutPhotos(const Message& reason, Console& console) {
  if (!std::exchange(model_options_.texture, false)) return;
  if (options_.isOwn("texture"))
    throw InputError(Message("{texture} needs colour images, and ", reason, "."));
  console.warn(Message("the model gets no texture, since ", reason));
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

std::optional<MadeModel> MeshOutput::write(StreamedMesh& mesh, Map& map, const FusionPlan& photos,
                                           Report& report, Console& console) const {
  const std::unique_ptr<PhotoSource> source = model_options_.texture ? photosOf(photos) : nullptr;
  if (source) report.endStage("photos");
  if (options_.flag("texture") && !holdsTexture(files_))
    console.warn(
        concat(files_[0].path(), " cannot hold the preset's texture. Write .glb, .html or .obj"));
  MeshExport done =
      exportMesh(mesh, map, model_options_, source.get(), files_, observerOf(report, console));
  for (const std::string& warning : done.roundings) console.warn(warning);
  if (done.model) reportEdits(*done.model, model_options_, report);
  reportFiles(done, report);
  reportSurface(done, report);
  reportPieces(done, curesForSpecks(map.header(), options_), report);
  return firstEditOf(model_options_) ? std::move(done.model) : std::nullopt;
}

}  // namespace tsdf
