#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <utility>

#include "tsdf/analysis.h"
#include "tsdf/errors.h"
#include "tsdf/frames.h"
#include "tsdf/live.h"
#include "tsdf/model.h"
#include "tsdf/occupancy.h"
#include "tsdf/sample.h"
#include "tsdf/settings.h"
#include "tsdf/surface.h"
#include "tsdf/tracker.h"

namespace tsdf {

class VolumeState;

/// A truncated signed distance field that grows as needed. Its content is a sum over its frames,
/// and has the same bits for any back end, order or batching.
///
/// **Reach.** It extends about 8 million voxels each way from the sensor of its first frame: 84 km
/// at 1 cm. A frame that could see beyond gets an InputError. Once emptied, it starts afresh.
///
/// **Memory.** Blocks that do not fit are spilled; see VolumeBudget. Every call then gives the same
/// answer as with no limit, only later, or throws ResourceError and changes nothing.
///
/// **Errors.** It never prints or exits. After an InputError the volume is as it was. If a change
/// fails midway, as when the disk for spills is full, calls throw ResourceError until clear().
///
/// **Threads.** Any threads may call a volume at the same time. A call that changes it waits for
/// the others, and then runs alone. Only moving and destroying need your own care.
class Volume {
 public:
  /// kAuto takes the calling thread's current GPU if there is one, and the CPU if not. kCuda
  /// without a usable GPU throws ResourceError.
  explicit Volume(const VolumeSettings& settings = {}, BackendKind backend = BackendKind::kAuto);
  Volume(const VolumeSettings& settings, BackendKind backend, const VolumeBudget& budget);
  /// Reads a .tsdf file, with its settings and its list of frames.
  [[nodiscard]] static Volume load(const std::filesystem::path& path,
                                   BackendKind backend = BackendKind::kAuto);
  [[nodiscard]] static Volume load(const std::filesystem::path& path, BackendKind backend,
                                   const VolumeBudget& budget);

  /// A volume that was moved from throws InputError until it is assigned to.
  Volume(Volume&& other) noexcept;
  Volume& operator=(Volume&& other) noexcept;
  ~Volume();

  /// Your arrays may be changed or freed as soon as these return.
  void integrate(const DepthImage& image);
  void integrate(const PointCloud& cloud);
  /// These give the same result as integrating the frames one by one, and are quicker.
  void integrate(const std::vector<DepthImage>& images);
  void integrate(const std::vector<PointCloud>& clouds);

  /// Takes back exactly what integrate() added. Throws InputError unless a frame with the same
  /// values, colours, pose, camera and range is in the volume; its layout and memory may differ.
  void remove(const DepthImage& image);
  void remove(const PointCloud& cloud);
  /// These remove all of the frames, or none if one is refused.
  void remove(const std::vector<DepthImage>& images);
  void remove(const std::vector<PointCloud>& clouds);

  /// Adds all frames of another volume, exactly. Throws InputError unless the settings agree.
  void add(const Volume& other);
  /// Takes them out again, by way of the scratch folder. Throws InputError unless all are here.
  void subtract(const Volume& other);

  // Forgetting. After any of these four the volume is no longer a sum of frames: none can be
  // removed, and it keeps only their count. Its reach then moves along with the sensor.

  /// Scales down every voxel that holds more full observations, so that new frames can outweigh it.
  void limitWeight(double observations);
  /// Multiplies all weights by a factor from 0 to 1, and frees the blocks that have none left.
  /// Gentle factors wait until their product is down to 0.9.
  void fade(double factor);
  /// These drop the voxels whose centres are outside the box, and inside it. Its sides may be
  /// infinite.
  void crop(const Region& box);
  void erase(const Region& box);

  /// Removes all frames, and keeps the settings.
  void clear();

  /// One sample for each point in the world.
  [[nodiscard]] std::vector<Sample> query(const std::vector<std::array<double, 3>>& points_m) const;
  /// The same for `count` points, each x, y, z with no gaps. Both arrays lie in `memory`.
  void query(const double* points_m, std::size_t count, Sample* samples, Memory memory = {}) const;
  void query(const float* points_m, std::size_t count, Sample* samples, Memory memory = {}) const;
  /// Returns a view for your own kernels to query. Throws InputError if the volume is on the CPU,
  /// and ResourceError if it does not all fit on the GPU.
  [[nodiscard]] DeviceView deviceView() const;

  /// The Euclidean distance to the nearest surface for each point. The field is kept, and made anew
  /// only near the blocks that have changed, or for other options. Throws ResourceError if blocks
  /// have spilled and do not fit back.
  [[nodiscard]] std::vector<Clearance> clearance(const std::vector<std::array<double, 3>>& points_m,
                                                 const ClearanceOptions& options = {}) const;
  /// The same with arrays as for query().
  void clearance(const double* points_m, std::size_t count, Clearance* answers,
                 const ClearanceOptions& options = {}, Memory memory = {}) const;
  void clearance(const float* points_m, std::size_t count, Clearance* answers,
                 const ClearanceOptions& options = {}, Memory memory = {}) const;
  /// Brings the field up to date for your own kernels, and throws as deviceView() does. With
  /// `bounds` it does so only there, and distances more than a voxel outside are NaN.
  [[nodiscard]] ClearanceView clearanceView(const ClearanceOptions& options = {},
                                            const std::optional<Region>& bounds = {}) const;
  /// What grid() gives, with Euclidean distances. Unknown voxels have one too, and no weight.
  [[nodiscard]] Grid clearanceGrid(const ClearanceOptions& options = {},
                                   const std::optional<Region>& bounds = {},
                                   double max_voxels = 250e6) const;
  /// Throws InputError if the volume shows no ground.
  [[nodiscard]] OccupancyMap occupancyMap(const OccupancyOptions& options = {}) const;

  /// Moves a frame onto the surface, starting from its own pose, which must be right to within
  /// about the truncation distance. It is lost if it does not fit, or if the surface leaves a
  /// direction free.
  [[nodiscard]] Alignment align(const DepthImage& image) const;
  [[nodiscard]] Alignment align(const PointCloud& cloud) const;

  /// It first indexes the blocks in view that are new or have changed, which must fit in memory.
  [[nodiscard]] RayImage rayCast(const Intrinsics& intrinsics, const Transform& world_from_camera,
                                 int width, int height, const SurfaceOptions& options = {}) const;

  /// The mesh is empty if the volume has no surface.
  [[nodiscard]] TriangleMesh mesh(const SurfaceOptions& options = {}) const;
  /// The patches that have changed or vanished since the last call; all of them the first time.
  /// Together the current patches have exactly the triangles of mesh().
  [[nodiscard]] MeshUpdates meshUpdates(const SurfaceOptions& options = {});
  /// Writes .ply, .obj, .glb or .stl, by the extension. Throws InputError if there is no surface.
  SavedMesh saveMesh(const std::filesystem::path& path, const SurfaceOptions& options = {}) const;

  /// Edits the mesh, which must fit in memory. A texture needs `photos`, in the order that they
  /// were taken. Throws InputError if no surface is left.
  [[nodiscard]] Model model(const ModelOptions& options = {},
                            const std::vector<Photo>& photos = {}) const;

  /// The observed voxels, or those within `bounds`, as one array. Throws InputError if there are
  /// none, or their box holds more than `max_voxels`.
  [[nodiscard]] Grid grid(const std::optional<Region>& bounds = {},
                          double max_voxels = 250e6) const;

  /// Writes a .tsdf file. A file already there is replaced only once the new one is whole. The
  /// extension of another format, such as .ply, is refused.
  void save(const std::filesystem::path& path) const;

  /// 32 hexadecimal digits that stand for all distances and weights, as the program prints them.
  [[nodiscard]] std::string digest() const;
  /// 32 hexadecimal digits that stand for all colours.
  [[nodiscard]] std::string colorDigest() const;

  /// A frame that was integrated twice counts twice.
  [[nodiscard]] std::uint64_t frameCount() const;
  /// The box around all blocks of 8x8x8 voxels, or nothing for an empty volume.
  [[nodiscard]] std::optional<Region> bounds() const;
  /// The size of those blocks, wherever they lie.
  [[nodiscard]] std::uint64_t bytes() const;
  /// The size of the blocks that have spilled to the disk.
  [[nodiscard]] std::uint64_t spilledBytes() const;
  /// The volume's settings, with the default truncation filled in.
  [[nodiscard]] VolumeSettings settings() const;
  /// The back end in use: kCpu or kCuda, never kAuto.
  [[nodiscard]] BackendKind backend() const;

 private:
  friend class VolumeState;
  template <typename State>
  explicit Volume(std::unique_ptr<State> state) : state_(std::move(state)) {}

  std::unique_ptr<VolumeState> state_;
};

}  // namespace tsdf
