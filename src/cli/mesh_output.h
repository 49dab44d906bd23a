#pragma once

#include "cli/reporting.h"
#include "formats/mesh/mesh_export.h"
#include "options/model_options.h"

namespace tsdf {

/// The ways to be rid of loose pieces that suit this volume, and that `options` does not use yet.
std::vector<Message> curesForSpecks(const VolumeHeader& header, const OptionValues& options);

/// The options for reading the dataset of another option, such as --photos.
OptionGroup datasetOptions(std::string_view title);

/// Those of them that matter for --photos.
OptionGroup photoOptions();

/// An observer that talks to the console, and times the stages in the report.
Observer observerOf(Report& report, Console& console);

/// The meshes that the user asked for. Making this checks the options and the formats.
class MeshOutput {
 public:
  MeshOutput(const std::vector<Path>& paths, const OptionValues& options);

  [[nodiscard]] std::vector<Output> outputs() const { return outputsOf(model_options_, files_); }
  [[nodiscard]] Message whatCannotStream() const {
    return whatNeedsWholeMesh(model_options_, files_);
  }
  [[nodiscard]] const ModelOptions& modelOptions() const { return model_options_; }

  /// Drops a preset's texture with a warning. For the user's own it throws InputError.
  void doWithoutPhotos(const Message& reason, Console& console);

  /// Writes the result of meshOf() to every file. Returns the model, unless the mesh had no edit.
  /// Throws InputError, with the reason, if it is empty.
  std::optional<MadeModel> write(StreamedMesh& mesh, Map& map, const FusionPlan& photos,
                                 Report& report, Console& console) const;

 private:
  void reportFiles(const MeshExport& done, Report& report) const;

  std::vector<MeshFile> files_;
  OptionValues options_;
  ModelOptions model_options_;
};

}  // namespace tsdf
