#pragma once

#include "cli/reporting.h"

namespace tsdf {

/// The options of every command that makes a mesh.
OptionGroup meshOptions();

/// A mesh that the user asked for. Making one checks the options and the path.
class MeshOutput {
 public:
  MeshOutput(Path path, const OptionValues& options);

  [[nodiscard]] double minWeight() const { return min_weight_; }

  /// Throws InputError, with the reason, if the mesh is empty.
  void write(const Mesh& mesh, const VolumeHeader& header, const VolumeSummary& summary,
             Report& report, Console& console) const;

 private:
  Path path_;
  double min_weight_;
};

}  // namespace tsdf
