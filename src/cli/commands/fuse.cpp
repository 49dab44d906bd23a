#include "cli/commands/shared_steps.h"

#include "advice/diagnosis.h"
#include "cli/kept_work.h"
#include "cli/machine_options.h"
#include "cli/mesh_output.h"
#include "cli/picture_output.h"
#include "cli/reporting.h"
#include "cli/volume_lock.h"
#include "datasets/found_poses.h"
#include "formats/image/image_file.h"
#include "options/presets.h"
#include "pipeline/fusing.h"
#include "posing/dataset_photos.h"
#include "run/rank_blocks.h"
#include "run/resume.h"

namespace tsdf {
namespace {

/// The files that a run writes.
struct Outputs {
  explicit Outputs(const OptionValues& options)
      : volume(options.path("volume").value_or(Path())),
        preview(options.path("preview").value_or(Path())),
        poses(options.path("save-poses").value_or(Path())),
        meshes(options.paths("output")) {
    if (meshes.empty() && volume.empty()) meshes = {"mesh.ply"};
    if (!meshes.empty()) mesh.emplace(meshes, options);
  }

  /// Scratch files, checkpoints and work that is kept go beside this one.
  [[nodiscard]] const Path& main() const { return volume.empty() ? meshes[0] : volume; }

  [[nodiscard]] std::vector<Output> all() const {
    std::vector<Output> outputs = mesh ? mesh->outputs() : std::vector<Output>();
    if (!preview.empty()) outputs.push_back(pictureOutput(preview));
    if (!poses.empty()) outputs.push_back(poseOutput(poses));
    if (!volume.empty()) outputs.push_back(volumeOutput(volume));
    return outputs;
  }

  /// Warns of the outputs whose size shows only once the volume is fused, and returns the first.
  Message warnOfUnsized(Console& console) const {
    Message first;
    const auto warn = [&](const Message& what, const std::string& whole) {
      if (first.empty()) first = what;
      console.warn(Message(what, " needs the whole ", whole,
                           " in memory. If that is over --memory, the run ends once the volume is "
                           "saved"));
    };
    if (mesh && !mesh->whatCannotStream().empty()) warn(mesh->whatCannotStream(), "mesh");
    if (!preview.empty()) warn("--preview", "surface");
    return first;
  }

  /// Waits for the disk, so that not even a power cut loses both the outputs and the checkpoint.
  void sync() const {
    for (const Output& output : all()) {
      if (!std::filesystem::exists(output.path)) continue;
      DiskFile(output.path).sync();
      platform::syncFolder(output.path.parent_path());
    }
  }

  Path volume;
  Path preview;
  Path poses;
  std::vector<Path> meshes;
  std::optional<MeshOutput> mesh;
};

class FuseCommand {
 public:
  FuseCommand(const Arguments& arguments, Report& report, Console& console)
      : arguments_(arguments),
        ranks_(arguments.ranks),
        report_(report),
        console_(console),
        outputs_(arguments.options) {
    const OptionValues& values = arguments.options;
    const Communicator::Place place = ranks_ != nullptr ? ranks_->place() : Communicator::Place{};
    writes_ = place.rank == 0;
    observer_ =
        writes_ ? console.observer() : Observer{.should_stop = console.observer().should_stop};

    const OutputCheck check(writes_ ? outputs_.all() : std::vector<Output>(), arguments.inputs());
    if (writes_) volume_lock_ = lockForUpdate(outputs_.volume, values.paths("resume"));
    options_ = readFusionOptions(arguments.paths, values);
    readLargeRunOptions(arguments, outputs_.main(), place, options_);
    if (writes_ && values.has("memory"))
      options_.memory.laterSteps().unsized = outputs_.warnOfUnsized(console_);
    if (const auto path = values.path("resume")) {
      // Only the volume may take the place of the one that is resumed.
      if (!volume_lock_) check.protect(*path);
      resumed_ = openToResume(*path, outputs_.volume, options_);
    }
    plan_ = openRun(options_, values, check, observer_, ranks_ != nullptr);
    if (resumed_ && options_.track) requireFirstPoseToResume(plan_, resumed_->path());
    if (resumed_)
      requireCompatible(resumed_->header(), toText(resumed_->path()), plan_.settings,
                        plan_.hasScans(), "this run");
    writes_ ? fitOutputsToPlan() : options_.save_poses.clear();
    console.showWarnings();
    report_.endStage("open");
  }

  ExitStatus run(const MeshInspector& inspect) {
    // From here on there is work to lose, so a signal ends only the steps that can be made again.
    const StopScope keeps_work;
    poses_ = findPoses(plan_, options_, observer_);
    if (poses_.interrupted) {
      console_.note(keepPosesSoFar(unfinished(), outputs_.main()));
      return kInterrupted;
    }
    if (options_.track || options_.refine) report_.endStage("poses");

    const Fusion fusion = fuseOrKeepPoses();
    if (!writes_) {
      serveBlocks(*ranks_, [&] { return fusion.map->blocks(); });
    } else if (!writeOutputs(fusion, inspect)) {
      return kInterrupted;
    } else if (ranks_ != nullptr) {
      stopServing(*ranks_);
    }
    if (fusion.checkpoint) fusion.checkpoint->discard();
    return kDone;
  }

 private:
  void fitOutputsToPlan() {
    const OptionValues& values = arguments_.options;
    for (const OptionGroup& group : {meshOptions(), placementOptions()}) {
      if (!outputs_.mesh)
        warnOfUnusedOptions(values, group, "it is for the mesh, and there is no -o", observer_);
    }
    if (outputs_.mesh && !hasPhotos(plan_))
      outputs_.mesh->doWithoutPhotos("these frames have none", console_);
  }

  [[nodiscard]] UnfinishedRun unfinished() const {
    return {arguments_, options_,        plan_,
            poses_,     outputs_.meshes, outputs_.mesh && outputs_.mesh->modelOptions().texture};
  }

  /// Keeps work while an error is on its way. If that fails too, the first error is still the one
  /// to report.
  void noteKept(const std::function<std::string()>& keep) {
    try {
      if (const std::string text = keep(); !text.empty()) console_.note(text);
    } catch (const Error& error) {
      console_.warn(Message("the work could not be kept: ", error.message()));
    }
  }

  Fusion fuseOrKeepPoses() {
    try {
      return fuse(plan_, options_, observer_, ranks_);
    } catch (const std::exception&) {
      UnfinishedRun run = unfinished();
      if (options_.checkpoint.empty())
        noteKept([&] { return keepFoundPoses(run, outputs_.main()); });
      throw;
    }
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
    requireNotEmpty(fusion);
    if (resumed_) addResumed(*resumed_, map, observer_);
    console_.showWarnings();
    reportFusion(plan_, fusion, report_);
    reportPoses(poses_, options_, report_);
    report_.endStage("fuse");

    UnfinishedRun run = unfinished();
    if (!fusion.stop_reason.empty()) {
      console_.note(keepFusedPart(run, fusion, outputs_.main()));
      if (!fusion.interrupted) throw ResourceError(fusion.stop_reason);
      if (!run.volume.empty()) reportVolume(map, run.volume, resumed_.has_value(), report_);
      return false;
    }

    // The volume goes first, so that no failure in meshing loses it.
    FirstFailure failure;
    if (!outputs_.volume.empty() && failure.attempt([&] { map.save(outputs_.volume); })) {
      run.volume = outputs_.volume;
      report_.endStage("save");
    }
    // The other ranks cannot send their blocks again once a stream of them has broken off.
    if (ranks_ != nullptr) failure.rethrow();
    writeMeshesAndPreview(map, inspect, failure);
    if (failure.happened() && ranks_ == nullptr && has_surface_) {
      const std::string cause = observer_.should_stop() ? "interrupted after the last frame. " : "";
      noteKept([&] { return cause + keepWholeVolume(run, fusion, outputs_.main()); });
    }
    try {
      failure.rethrow();
    } catch (const Interrupted&) {
      return false;
    }

    if (fusion.checkpoint) outputs_.sync();
    reportMemory(map, report_);
    report_.addTimes();
    return true;
  }

  void writeMeshesAndPreview(Map& map, const MeshInspector& inspect, FirstFailure& failure) {
    const StopScope at_signal(observer_.should_stop);
    std::optional<MadeModel> model;
    failure.attempt([&] {
      throwIfStopped();
      if (outputs_.mesh) {
        model = writeMeshes(*outputs_.mesh, map, inspect);
      } else {
        reportVolume(map, outputs_.volume, resumed_.has_value(), report_);
        report_.set("triangles", 0);
      }
    });
    if (outputs_.preview.empty() || (failure.happened() && ranks_ != nullptr)) return;

    std::vector<Double3> path_m;
    if (options_.track || arguments_.options.flag("draw-path")) {
      for (const FrameJob& job : plan_.jobs)
        path_m.push_back(job.source->world_from_sensor.translation_m);
    }
    failure.attempt([&] {
      writePreview(outputs_.preview, map,
                   outputs_.mesh ? outputs_.mesh->modelOptions() : ModelOptions(), model, path_m,
                   report_, console_);
    });
  }

  std::optional<MadeModel> writeMeshes(const MeshOutput& output, Map& map,
                                       const MeshInspector& inspect) {
    StreamedMesh mesh = meshOf(map, output.modelOptions());
    report_.endStage("mesh");
    reportVolume(map, outputs_.volume, resumed_.has_value(), report_);
    report_.endStage("digest");
    if (!outputs_.preview.empty()) expectPreview(map, output.modelOptions());
    const ModelOptions& wanted = output.modelOptions();
    has_surface_ = mesh.triangles() > 0 || wanted.min_weight > 0 || wanted.bounds;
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
  /// A volume that turns out to have no surface at all is not worth keeping.
  bool has_surface_ = true;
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
        kSavePosesOption,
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
