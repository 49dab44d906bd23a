#include "cli/commands/shared_steps.h"

#include "advice/diagnosis.h"
#include "cli/machine_options.h"
#include "cli/mesh_output.h"
#include "cli/output_checks.h"
#include "cli/picture_output.h"
#include "cli/reporting.h"
#include "options/presets.h"
#include "posing/dataset_photos.h"
#include "posing/pose_finding.h"
#include "run/rank_blocks.h"
#include "run/resume.h"

namespace tsdf {
namespace {

/// The files that a run writes.
struct Outputs {
  explicit Outputs(const OptionValues& options)
      : volume(options.path("volume").value_or(Path())),
        preview(options.path("preview").value_or(Path())),
        meshes(options.paths("output")) {
    if (meshes.empty() && volume.empty()) meshes = {"mesh.ply"};
  }

  /// Refuses bad paths and options before any work is done.
  void check(const Arguments& arguments, Console& console) {
    if (!volume.empty()) requireVolumePath(volume);
    if (!preview.empty()) requirePicturePath(preview);
    if (!meshes.empty()) mesh.emplace(meshes, arguments.options);
    if (!arguments.options.has("memory")) return;
    const auto warn = [&](const Message& what, const std::string& whole) {
      if (unsized.empty()) unsized = what;
      console.warn(Message(
          what, " needs the whole ", whole, " in memory. If that is over --memory, ",
          std::string(volume.empty() ? "the run ends with nothing; --volume would keep the fusion"
                                     : "the run ends once the volume is saved")));
    };
    if (mesh && !mesh->whatCannotStream().empty()) warn(mesh->whatCannotStream(), "mesh");
    if (!preview.empty()) warn("--preview", "surface");
  }

  /// All but the volume.
  [[nodiscard]] std::vector<Path> derived(const Path& poses = {}) const {
    std::vector<Path> paths = mesh ? mesh->paths() : std::vector<Path>();
    paths.insert(paths.end(), {preview, poses});
    return paths;
  }

  [[nodiscard]] std::vector<Path> all(const Path& poses = {}) const {
    std::vector<Path> paths = derived(poses);
    paths.push_back(volume);
    return paths;
  }

  /// Waits for the disk, so that not even a power cut loses both the outputs and the checkpoint.
  void sync() const {
    for (const Path& path : all()) {
      if (path.empty() || !std::filesystem::exists(path)) continue;
      DiskFile(path).sync();
      platform::syncFolder(path.parent_path());
    }
  }

  Path volume;
  Path preview;
  std::vector<Path> meshes;
  std::optional<MeshOutput> mesh;
  /// Under --memory, the first output whose size shows only once the volume is fused.
  Message unsized;
};

class FuseCommand {
 public:
  FuseCommand(const Arguments& arguments, Report& report, Console& console)
      : arguments_(arguments),
        ranks_(arguments.ranks),
        report_(report),
        console_(console),
        outputs_(arguments.options),
        options_(readFusionOptions(arguments.paths, arguments.options)) {
    const Communicator::Place place = ranks_ != nullptr ? ranks_->place() : Communicator::Place{};
    writes_ = place.rank == 0;
    if (writes_) {
      observer_ = console.observer();
      outputs_.check(arguments, console);
      volume_lock_ = lockForUpdate(outputs_.volume, arguments.options.paths("resume"));
    }
    readLargeRunOptions(arguments, outputs_.volume.empty() ? outputs_.meshes[0] : outputs_.volume,
                        place, options_);
    options_.memory.laterSteps().unsized = outputs_.unsized;
    if (const auto path = arguments.options.path("resume"))
      resumed_ = openToResume(*path, outputs_.volume, options_);
    plan_ = planFusion(options_, observer_);
    requirePosesCanBeFound(plan_, options_, ranks_ != nullptr);
    if (resumed_ && options_.track) requireFirstPoseToResume(plan_, resumed_->path());
    if (!writes_) options_.save_poses.clear();
    if (resumed_)
      requireCompatible(resumed_->header(), toText(resumed_->path()), plan_.settings,
                        plan_.hasScans(), "this run");
    if (writes_) checkAgainstPlan();
    console.showWarnings();
    report_.endStage("open");
  }

  ExitStatus run(const MeshInspector& inspect) {
    interrupt_guard_.emplace();
    observer_.should_stop = platform::InterruptGuard::interrupted;
    poses_ = findPoses(plan_, options_, observer_);
    if (poses_.interrupted) {
      console_.note(adviseOnFindingPoses(options_, poses_.saved));
      return kInterrupted;
    }
    if (options_.track || options_.refine) report_.endStage("poses");
    const Fusion fusion = fuse(plan_, options_, observer_, ranks_);
    if (!writes_) {
      serveBlocks(*ranks_, [&] { return fusion.map->blocks(); });
    } else if (!writeOutputs(fusion, inspect)) {
      console_.note(adviseOnResuming(plan_, options_, fusion, outputs_.volume));
      return kInterrupted;
    } else if (ranks_ != nullptr) {
      stopServing(*ranks_);
    }
    if (fusion.checkpoint) fusion.checkpoint->discard();
    return kDone;
  }

 private:
  void checkAgainstPlan() {
    const OptionValues& values = arguments_.options;
    requireNoInputAmong(outputs_.all(options_.save_poses), plan_, values);
    requireDistinct(outputs_.derived(options_.save_poses), values.paths("resume"));
    for (const OptionGroup& group : {meshOptions(), placementOptions()}) {
      if (!outputs_.mesh)
        warnOfUnusedOptions(values, group, "it is for the mesh, and there is no -o", observer_);
    }
    warnOfOptionsForOtherFrames(values, plan_.hasImages(), plan_.hasScans(), observer_);
    if (outputs_.mesh && !hasPhotos(plan_))
      outputs_.mesh->doWithoutPhotos("these frames have none", console_);
  }

  void requireNotEmpty(const Fusion& fusion) {
    if (!fusion.stop_reason.empty() || !fusion.map->isEmpty()) return;
    if (resumed_ && plan_.settings.region)
      return console_.warn("these frames add nothing to the region");
    // Among many shards, one may well have nothing.
    if (options_.shard) {
      if (fusion.counts.frames_done > 0)
        console_.warn(
            "this shard's frames add nothing to the volume. If none does, fuse with no --shard to "
            "learn why");
      return;
    }
    if (ranks_ != nullptr) stopServing(*ranks_);
    // Discard the checkpoint, or a rerun with other options is refused.
    if (fusion.checkpoint) fusion.checkpoint->discard();
    throw InputError(explainEmptyVolume(plan_));
  }

  /// Returns false after an interrupt.
  bool writeOutputs(const Fusion& fusion, const MeshInspector& inspect) {
    Map& map = *fusion.map;
    if (const uint64_t repeats = fusion.frames_fused - map.header().ledger.size(); repeats > 0) {
      console_.warn(concat(
          countText(repeats, "frame"),
          " of this run had the same data and pose as another, and so count more than once"));
    }
    requireNotEmpty(fusion);
    if (resumed_) addResumed(*resumed_, map, observer_);
    console_.showWarnings();
    reportFusion(plan_, fusion, report_);
    reportPoses(poses_, options_, report_);
    report_.endStage("fuse");
    // A part of a shard could be merged as if it were whole.
    if (fusion.interrupted && (fusion.checkpoint || options_.shard)) return false;

    // The volume goes first, so that no failure in meshing loses it.
    if (!outputs_.volume.empty()) {
      map.save(outputs_.volume);
      report_.endStage("save");
    }
    // From here on an interrupt loses only what can be made again from the volume.
    interrupt_guard_.reset();
    if (!fusion.stop_reason.empty() || platform::InterruptGuard::interrupted()) {
      reportVolume(map, outputs_.volume, resumed_.has_value(), report_);
      if (fusion.interrupted || fusion.stop_reason.empty()) return false;
      throw ResourceError(fusion.stop_reason);
    }
    std::optional<MadeModel> model;
    if (outputs_.mesh) {
      model = writeMeshes(*outputs_.mesh, map, inspect);
    } else {
      reportVolume(map, outputs_.volume, resumed_.has_value(), report_);
      report_.set("triangles", 0);
    }
    if (!outputs_.preview.empty()) {
      std::vector<Double3> path_m;
      for (size_t i = 0;
           i < plan_.jobs.size() && (options_.track || arguments_.options.flag("draw-path")); ++i)
        path_m.push_back(plan_.jobs[i].source->world_from_sensor.translation_m);
      writePreview(outputs_.preview, map,
                   outputs_.mesh ? outputs_.mesh->modelOptions() : ModelOptions(), model, path_m,
                   report_, console_);
    }
    if (fusion.checkpoint) outputs_.sync();
    reportMemory(map, report_);
    report_.addTimes();
    return true;
  }

  std::optional<MadeModel> writeMeshes(const MeshOutput& output, Map& map,
                                       const MeshInspector& inspect) {
    StreamedMesh mesh = meshOf(map, output.modelOptions());
    report_.endStage("mesh");
    reportVolume(map, outputs_.volume, resumed_.has_value(), report_);
    report_.endStage("digest");
    if (!outputs_.preview.empty()) expectPreview(map, output.modelOptions());
    if (const Message cause = mesh.triangles() == 0 ? explainTinyDepths(plan_) : Message();
        !cause.empty())
      throw InputError(cause);
    // The inspector sees the mesh before any edit, and may copy and index it.
    if (inspect) {
      map.makeRoomFor(5 * mesh.bytes());
      map.memory().require(5 * mesh.bytes(), "scoring the mesh");
    }
    Mesh inspected;
    if (inspect) mesh.forEachPart([&](const Mesh& part) { appendPart(inspected, part); });
    std::optional<MadeModel> model = output.write(mesh, map, plan_, report_, console_);
    report_.endStage("write");
    if (!inspect) return model;
    inspect(inspected, plan_);
    report_.endStage("evaluate");
    return model;
  }

  const Arguments& arguments_;
  Communicator* ranks_;
  Report& report_;
  Console& console_;
  Outputs outputs_;
  FusionOptions options_;
  /// Among several ranks, only rank 0 writes files and talks.
  bool writes_ = true;
  Observer observer_;
  std::optional<platform::InterruptGuard> interrupt_guard_;
  std::optional<DiskFile> volume_lock_;
  std::optional<VolumeFile> resumed_;
  FusionPlan plan_;
  PoseReport poses_;
};

ExitStatus runFuse(const Arguments& arguments, Console& console) {
  Report report;
  const ExitStatus status = fuseToFiles(arguments, report, console);
  console.print(report);
  return status;
}

}  // namespace

ExitStatus fuseToFiles(const Arguments& arguments, Report& report, Console& console,
                       const MeshInspector& inspect) {
  return FuseCommand(arguments, report, console).run(inspect);
}

Command fuseCommand() {
  std::vector<OptionGroup> options = {
      {"Output",
       {{"output", "FILE",
         "the mesh: .ply, .obj, .stl, .glb, .html or .vtp; may be repeated (default: mesh.ply, "
         "unless there is a --volume)",
         'o', true},
        kPresetOption,
        {"volume", "FILE", "save the volume, as .tsdf"},
        {"resume", "FILE", "add the frames to this stored volume, with its settings"},
        {"preview", "FILE", "a picture of the result: .png or .jpg"},
        {"draw-path", "", "show the sensor's path in that picture (default: with --track)"}}}};
  for (const OptionGroup& group : fusionOptionGroups()) options.push_back(group);
  options.push_back(meshOptions());
  options.push_back(placementOptions());
  options.push_back(machineOptions());
  options.push_back(largeRunOptions());
  return {"",
          "DATASET... [-o MESH] [--volume VOLUME] [options]",
          "Fuse depth images and point clouds into a volume and a mesh. The layout is "
          "recognised.",
          "  tsdf_fuse demo\n"
          "  tsdf_fuse kitchen -o kitchen.ply\n"
          "  tsdf_fuse kitchen --voxel 0.005 --max-depth 3 -o kitchen.ply --volume kitchen.tsdf\n"
          "  tsdf_fuse recording --track -o room.ply\n"
          "  tsdf_fuse recording --preset model -o room.html\n"

          "  tsdf_fuse scans --poses poses.txt --voxel 0.1 --max-depth 50 -o street.ply\n"
          "  tsdf_fuse compare kitchen.tsdf reference.tsdf\n",
          1,
          SIZE_MAX,
          options,
          runFuse,
          {"output", "volume", "preview", "preset", "voxel", "max-depth", "frames", "poses",
           "intrinsics", "depth-scale", "track", "refine", "carve", "texture", "triangles",
           "watertight", "up", "backend", "memory"}};
}

}  // namespace tsdf
