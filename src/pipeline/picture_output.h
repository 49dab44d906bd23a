#pragma once

#include "pipeline/call.h"
#include "pipeline/reporting.h"
#include "surface/model_making.h"

namespace tsdf {

/// Writing holds the picture, a copy in the encoder's order, and the file's bytes twice.
constexpr size_t kWritingBytesPerPixel = 4 + 3 + 2 * 3;

/// As MemoryBudget::require(). The encoder's libraries are loaded first, so that the budget sees
/// them.
void requireMemoryForPicture(const MemoryBudget& memory, size_t bytes, const Message& what,
                             const Message& other_cure);

/// A picture, as the options of `render` describe it.
class PictureOutput {
 public:
  /// `ledger` gives the camera for a --pose.
  PictureOutput(Path path, const ViewOptions& options, const Ledger& ledger,
                const MemoryBudget& memory, Report& report, const Observer& observer);

  /// Casts rays through a volume, within the options' bounds and weight. Returns nothing if it has
  /// no surface.
  std::optional<Image> ofVolume(const BlockSource& blocks, uint64_t block_count,
                                const VolumeHeader& header, const ModelOptions& surface,
                                BackendKind backend);
  Image ofMesh(const StyledMesh& model);

  /// What drawing and writing take besides the surface, with the encoder's libraries.
  [[nodiscard]] size_t mostBytes() const;
  /// The view of the last picture.
  [[nodiscard]] const Viewpoint& view() const { return view_; }

 private:
  /// The surface and the rays are asked for at once, so that a refusal names a budget for both.
  /// Returns the bytes that they need.
  size_t requireMemory(size_t surface_bytes) const;
  [[nodiscard]] size_t pictureBytes() const;
  [[nodiscard]] bool cutsAway() const { return options_.pose.empty() && !options_.eye_m; }
  /// `up` is the scene's own, which the options may override.
  Image finish(PictureMode mode, Double3 up, BackendKind backend,
               const std::function<std::span<const RayPixel>()>& cast);

  Path path_;
  const ViewOptions& options_;
  const MemoryBudget& memory_;
  Report& report_;
  const Observer& observer_;
  Viewpoint view_;
  int samples_;
};

/// Has a budget that is advised for the mesh leave room for writePreview() too.
void expectPreview(Map& map, const ModelOptions& options);

/// The picture that `render` makes with no options: of the model if there is one, and else of the
/// map. A path in the world is drawn over it. It adds a line to the report, or if there is no
/// surface, warns.
void writePreview(const Path& path, Map& map, const ModelOptions& options,
                  const std::optional<MadeModel>& model, std::vector<Double3> sensor_path_m,
                  Call& call);

}  // namespace tsdf
