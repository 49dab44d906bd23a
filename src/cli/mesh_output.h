#pragma once

#include "analysis/field.h"
#include "cli/reporting.h"
#include "map/map.h"

namespace tsdf {

/// The options of every command that makes a mesh.
OptionGroup meshOptions();

/// The box of --bounds, if that is given.
std::optional<Bounds> readBounds(const OptionValues& options);

/// The ways to be rid of loose pieces that suit this volume, and that `options` does not use yet.
std::vector<Message> curesForSpecks(const VolumeHeader& header, const OptionValues& options);

enum class UpAxis : uint8_t { kY, kZ };

constexpr std::array<std::string_view, 2> namesOf(UpAxis /*tag*/) { return {"y", "z"}; }

/// A mesh that the user asked for. Making one checks the options and the path.
class MeshOutput {
 public:
  MeshOutput(Path path, const OptionValues& options);

  /// Names the option or format that needs the whole mesh in memory, if there is one.
  [[nodiscard]] std::string whatCannotStream() const;

  [[nodiscard]] StreamedMesh make(Map& map) const { return map.mesh(min_weight_, crop_); }

  /// Cleans and decimates the mesh, as the options say. Throws InputError, with the reason,
  /// if it is empty.
  void write(StreamedMesh& mesh, Map& map, Report& report, Console& console) const;

 private:
  [[nodiscard]] Mesh joinedAndEdited(StreamedMesh& parts, const MemoryBudget& memory,
                                     Report& report, Console& console) const;
  void decimate(Mesh& mesh, Report& report, Console& console) const;
  void place(Mesh& mesh, const Ledger& ledger, Report& report) const;

  Path path_;
  OptionValues options_;
  double min_weight_;
  std::optional<Bounds> crop_;
  std::optional<int64_t> min_component_;
  bool largest_piece_;
  int smoothing_rounds_;
  std::optional<double> kept_share_;
  std::optional<int64_t> most_triangles_;
  std::optional<double> max_error_m_;
  std::optional<UpAxis> up_;
  bool centers_;
  double scale_;
};

constexpr Option kMaxVoxelsOption{"max-voxels", "N",
                                  "refuse to write a larger dense grid (default: 250000000)"};

/// Writes the observed part of a field that is within --bounds as a dense grid. `name` is that of
/// the array of distances. Throws InputError if there is no such part, or it is too large.
void writeDenseField(const Path& path, const Field& field, const std::string& name,
                     const Arguments& arguments, Report& report, Console& console);

}  // namespace tsdf
