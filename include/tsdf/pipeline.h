#pragma once

// All that the program does, as functions. Link tsdf::pipeline.
//
//   tsdf::FusedDatasets fused = tsdf::fuse("kitchen");
//   fused.volume.saveMesh("kitchen.ply");
//
// They throw InputError or ResourceError, and Interrupted if the observer stops them. They never
// print or exit, and write files by the rules of docs/outputs.md.

#include <filesystem>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tsdf/errors.h"
#include "tsdf/observer.h"
#include "tsdf/options.h"
#include "tsdf/volume.h"

namespace tsdf {

/// How a call that threw nothing has ended. The values are the program's exit statuses.
enum class RunStatus : std::uint8_t {
  kDone = 0,
  /// A comparison, or a case of a suite, has failed.
  kDifferent = 1,
  /// A case of a suite has ended with an InputError, or with a ResourceError.
  kBadInput = 2,
  kOutOfResources = 3,
  /// The call was stopped, and has kept or reported what it had done.
  kInterrupted = 130,
};

/// What the program prints.
struct Summary {
  RunStatus status = RunStatus::kDone;
  std::string text;
  /// One JSON object, as with --json.
  std::string json;
  std::vector<std::string> warnings;
};

/// One path or several.
struct Paths : std::vector<std::filesystem::path> {
  Paths(const char* path) : vector{path} {}
  Paths(const std::string& path) : vector{path} {}
  Paths(const std::filesystem::path& path) : vector{path} {}
  Paths(std::initializer_list<std::filesystem::path> paths) : vector(paths) {}
  Paths(vector paths) : vector(std::move(paths)) {}
};

/// A value in memory, which must outlive the call, or a file that holds one.
template <typename Value>
struct ValueOrFile {
  ValueOrFile(const Value& given) : value(&given) {}
  ValueOrFile(const char* path) : file(path) {}
  ValueOrFile(const std::string& path) : file(path) {}
  ValueOrFile(std::filesystem::path path) : file(std::move(path)) {}

  const Value* value = nullptr;
  std::filesystem::path file;
};
using VolumeOrFile = ValueOrFile<Volume>;
using MeshOrFile = ValueOrFile<TriangleMesh>;

struct PosedFrame {
  std::filesystem::path file;
  std::optional<double> time_s;
  Transform world_from_sensor;
};

/// The frames that were fused, in their order, with the poses that were given or found.
using Trajectory = std::vector<PosedFrame>;

struct FusedDatasets : Summary {
  Volume volume;
  Trajectory trajectory;
  /// This is for MeshOptions::fused_frames.
  std::shared_ptr<const FusionPlan> frames;
};

/// Opens the datasets, finds their poses if the options ask for that, and fuses them. The volume
/// has the digests of the program's, and keeps the back end and the budgets.
[[nodiscard]] FusedDatasets fuse(const Paths& datasets, FuseOptions options = {},
                                 const RunObserver& observer = {});

/// Fuses as the program does, to files. If it is stopped or fails late, it keeps its work on disk.
Summary fuseToFiles(const Paths& datasets, FuseToFilesOptions options,
                    const RunObserver& observer = {});

/// As Volume::model(), with a preset, photos from a dataset, warnings and progress.
[[nodiscard]] Model makeModel(const VolumeOrFile& volume, MeshOptions options = {},
                              const RunObserver& observer = {});

struct SavedMeshes : Summary {
  std::uint64_t triangles = 0;
  /// These are as in Model.
  double area_m2 = 0;
  std::optional<double> volume_m3;
};

/// Writes the meshes and the preview of the options. A plain .ply need not fit in memory.
SavedMeshes saveMeshes(const VolumeOrFile& volume, MeshOptions options,
                       const RunObserver& observer = {});

/// A new volume with the frames of `volumes`, less those of `subtracted`. Both steps are exact.
[[nodiscard]] Volume merge(const std::vector<VolumeOrFile>& volumes,
                           const std::vector<VolumeOrFile>& subtracted = {},
                           const RunOptions& options = {}, const RunObserver& observer = {});
/// The same from files to a file, with only a few blocks in memory at a time.
Summary mergeFiles(const Paths& volumes, MergeOptions options, const RunObserver& observer = {});

struct ComparedVolumes : Summary {
  Comparison comparison;
};

/// A file may also be a grid from another tool.
ComparedVolumes compareVolumes(const VolumeOrFile& a, const VolumeOrFile& b,
                               CompareOptions options = {}, const RunObserver& observer = {});

/// How figures have moved since a reference was accepted.
enum class Trend : std::uint8_t {
  kUnknown,  ///< There is no earlier value.
  kSame,
  kChanged,  ///< Neither more nor less is better, as with a count of triangles.
  kBetter,
  kWorse,
  kMixed,  ///< Some of a case's figures are better, and some worse.
};

/// A number of a run's JSON, such as "accuracy.mean". True and false are 1 and 0.
struct CaseFigure {
  std::string name;
  /// It is empty where the JSON has null.
  std::optional<double> value{};
  /// The value that the reference was accepted with.
  std::optional<double> before{};
  Trend trend = Trend::kUnknown;
  /// The bounds that the case expects, and whether the value is within them.
  std::optional<double> min{};
  std::optional<double> max{};
  bool passed = true;
};

struct CaseResult {
  std::string name;
  RunStatus status = RunStatus::kDone;
  /// The lines that the program prints for the case.
  std::string text{};
  /// How the settings and frames differ from the reference's.
  std::vector<std::string> causes{};
  std::vector<std::string> warnings{};
  std::vector<CaseFigure> figures{};
  Trend trend = Trend::kUnknown;
};

struct SuiteResult : Summary {
  std::vector<CaseResult> cases;
};

/// Runs the named cases of a suite, or all of them. A case that fails throws nothing.
SuiteResult runSuite(const std::filesystem::path& suite, const std::vector<std::string>& names = {},
                     SuiteOptions options = {}, const RunObserver& observer = {});

struct EvaluatedMesh : Summary {
  Evaluation evaluation;
};

EvaluatedMesh evaluateMesh(const MeshOrFile& mesh, const MeshOrFile& reference,
                           EvaluateOptions options = {}, const RunObserver& observer = {});

/// How well a mesh explains frames that were not fused into it. Shares are from 0 to 1.
struct FrameScores {
  struct OfDepth {
    /// The shares of the readings whose rays meet the mesh at all, within the threshold of the
    /// reading, and over 5 thresholds in front of it.
    double hit = 0;
    double within = 0;
    double floaters = 0;
    /// The same as `within` for small things near the camera, if there are any.
    std::optional<double> within_on_small;
    /// The median distance along the rays that meet the mesh, if any does.
    std::optional<double> median_m;
  };
  struct OfScans {
    /// The share of the mesh within 2 thresholds of a return, and of the held-out returns within
    /// one threshold of the mesh.
    double precision = 0;
    double recall = 0;
  };
  struct OfPhotos {
    /// The correlation of fine structure, if the photos show any.
    std::optional<double> detail;
    double psnr_db = 0;
  };

  std::size_t frames = 0;
  double threshold_m = 0;
  /// Each is empty if there are no such frames, and the last also if the mesh has no colours.
  std::optional<OfDepth> depth;
  std::optional<OfScans> scans;
  std::optional<OfPhotos> photos;
};

struct ScoredMesh : Summary {
  FrameScores scores;
};

/// Scores a mesh against the frames that `options.hold_out` leaves unfused, or else all frames.
ScoredMesh evaluateOnFrames(const MeshOrFile& mesh, const Paths& datasets,
                            EvaluateOptions options = {}, const RunObserver& observer = {});

/// Writes a dense grid, points with normals or an occupancy map, by the file's extension.
Summary exportVolume(const VolumeOrFile& volume, ExportOptions options,
                     const RunObserver& observer = {});

/// Writes a picture of a stored volume or a mesh file.
Summary render(const std::filesystem::path& file, RenderOptions options = {},
               const RunObserver& observer = {});

/// Checks and describes a stored volume, or tells how a dataset would be read.
Summary describe(const std::filesystem::path& path, DescribeOptions options = {},
                 const RunObserver& observer = {});

/// Simulates a recording in the folder, fuses it and scores the result.
Summary runDemo(const std::filesystem::path& folder, DemoOptions options = {},
                const RunObserver& observer = {});

/// Makes `calls`, and lets `should_stop` end these methods of Volume with Interrupted: load(),
/// save(), mesh(), saveMesh(), model(), grid() and clearanceGrid(). It is not for the others.
void runStoppably(const std::function<bool()>& should_stop, const std::function<void()>& calls);

/// Turns a pose into OpenCV's axes and metres, by `invert_poses`, `metres_per_pose_unit` and
/// `camera_axes`.
[[nodiscard]] Transform worldFromCamera(const Transform& pose, const InputOptions& convention);

/// Returns a warning, or nothing, about frames that were just integrated: if none of an image's
/// readings is in range, or the volume's first images disagree under their poses. `convention` is
/// what worldFromCamera() was given.
[[nodiscard]] std::string checkFrames(const Volume& volume, const std::vector<DepthImage>& images,
                                      const InputOptions& convention = {},
                                      Naming naming = Naming::kFields);
[[nodiscard]] std::string checkFrame(const PointCloud& cloud, Naming naming = Naming::kFields);

/// Rarer formats are read and written by modules, which are loaded when they are first needed. They
/// are looked for beside the program, and in this folder. CMake sets it to where they were
/// installed.
void useModulesIn(const std::filesystem::path& folder);
#ifdef TSDF_MODULE_FOLDER
namespace detail {
inline const bool kKnowsModuleFolder = (useModulesIn(TSDF_MODULE_FOLDER), true);
}
#endif

/// Such as "0.3.0".
[[nodiscard]] std::string version();

}  // namespace tsdf
