#pragma once

#include "cli/reporting.h"
#include "mesh/streamed_mesh.h"

namespace tsdf {

/// The options of every command that makes a mesh.
OptionGroup meshOptions();

/// The box of --bounds, if that is given.
std::optional<Bounds> readBounds(const OptionValues& options);
constexpr std::string_view kBoundsValue = "X0,Y0,Z0,X1,Y1,Z1";

/// A mesh that the user asked for. Making one checks the options and the path.
class MeshOutput {
 public:
  MeshOutput(Path path, const OptionValues& options, const MemoryBudget& memory);

  [[nodiscard]] double minWeight() const { return min_weight_; }
  [[nodiscard]] bool crops() const { return crop_.has_value(); }
  /// What needs the whole mesh in memory, or nothing.
  [[nodiscard]] std::string whatCannotStream() const;

  [[nodiscard]] StreamedMesh make(BlockSource blocks, const VolumeSettings& settings) const;

  /// Cleans and decimates the mesh, as the options say. Throws InputError, with the reason,
  /// if it is empty.
  void write(StreamedMesh& mesh, const VolumeHeader& header, const VolumeSummary& summary,
             Report& report, Console& console) const;

 private:
  [[nodiscard]] Mesh joinedAndEdited(StreamedMesh& parts, Report& report) const;

  Path path_;
  MemoryBudget memory_;
  double min_weight_;
  std::optional<Bounds> crop_;
  std::optional<int64_t> min_component_;
  std::optional<double> kept_share_;
};

}  // namespace tsdf
