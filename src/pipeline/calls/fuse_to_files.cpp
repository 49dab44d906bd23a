#include "pipeline/calls/shared_steps.h"

#include "analysis/occupancy/floor_plan.h"
#include "base/hash.h"
#include "io/datasets/found_poses.h"
#include "io/image/image_file.h"
#include "pipeline/advice/diagnosis.h"
#include "pipeline/fusion/rank_blocks.h"
#include "pipeline/fusion/resume.h"
#include "pipeline/held_out.h"
#include "pipeline/kept_work.h"
#include "pipeline/map_output.h"
#include "pipeline/mesh_output.h"
#include "pipeline/picture_output.h"
#include "pipeline/posing/dataset_photos.h"
#include "pipeline/reporting.h"

namespace tsdf {
namespace {

Path checkpointFolder(const RunOptions& options, const Path& output, Communicator::Place place) {
  const std::string name = toText(output.filename());
  const std::string ending =
      concat(place.size > 1 ? concat(".", place.rank, "-of-", place.size) : "", ".checkpoint");
  Path beside = output.parent_path() / pathOf(name + ending);
  if (options.scratch.empty()) return beside;

  // The name includes a hash of the path, since outputs in different folders may have one name.
  const std::string whole = toText(std::filesystem::absolute(output).lexically_normal());
  const std::string mark = hashBytes(whole.data(), whole.size()).text().substr(0, 8);
  Path folder = options.scratch / pathOf(concat(name, "-", mark, ending));
  if (std::filesystem::exists(beside)) {
    throw InputError(Message(
        beside, ": with {scratch} the checkpoint is elsewhere. To go on from this one, move it to ",
        folder, ". To start again, delete it."));
  }
  return folder;
}

/// Adds the options that share out the work or bound it. None changes a result.
void takeLargeRunOptions(const FuseToFilesOptions& asked, const Path& output,
                         Communicator::Place place, FusionOptions& options) {
  if (asked.gpu_memory_bytes > 0) options.gpu_memory_bytes = asked.gpu_memory_bytes;
  options.scratch = scratchFor(asked, output);
  if (asked.checkpoint_interval_s) {
    options.checkpoint = checkpointFolder(asked, output, place);
    options.checkpoint_interval_s = *asked.checkpoint_interval_s;
  }
  options.shard = asked.shard;
  if (options.shard && options.carve) {
    throw InputError(Message(
        "{carve} needs all frames in one run, so it cannot go with {shard}. Leave out one of them; "
        "tsdf_fuse_mpi can share out a run that carves."));
  }
  if (options.shard && asked.volume.empty())
    throw InputError(
        Message("{shard} makes one part of a volume, for `merge`. Add {volume FILE}."));
}

/// The files that a run writes.
struct Outputs {
  explicit Outputs(const FuseToFilesOptions& options)
      : volume(options.volume), preview(options.preview), poses(options.save_poses) {
    for (const Path& path : options.meshes) (isMapPath(path) ? maps : meshes).push_back(path);
    if (meshes.empty() && !(volume.empty() && maps.empty())) return;
    requireTextureForItsOptions(options.model, options.given);
    mesh.emplace(meshes, options.model, options.given);
  }

  /// Scratch files, checkpoints and work that is kept go beside this one.
  [[nodiscard]] const Path& main() const {
    if (!volume.empty()) return volume;
    return meshes.empty() ? maps[0] : meshes[0];
  }

  [[nodiscard]] std::vector<Output> all() const {
    std::vector<Output> outputs = mesh ? mesh->outputs() : std::vector<Output>();
    for (const Output& output : mapOutputs(maps)) outputs.push_back(output);
    if (!preview.empty()) outputs.push_back(pictureOutput(preview));
    if (!poses.empty()) outputs.push_back(poseOutput(poses));
    if (!volume.empty()) outputs.push_back(volumeOutput(volume));
    return outputs;
  }

  /// Warns of the outputs whose size shows only once the volume is fused, and returns the first.
  Message warnOfUnsized(Call& call) const {
    Message first;
    const auto warn = [&](const Message& what, const std::string& whole) {
      if (first.empty()) first = what;
      call.warn(Message(what, " needs the whole ", whole,
                        " in memory. If that is over {memory}, the run ends once the volume is "
                        "saved"));
    };
    if (mesh && !mesh->whatCannotStream().empty()) warn(mesh->whatCannotStream(), "mesh");
    if (!preview.empty()) warn(Setting{"preview"}, "surface");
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
  std::vector<Path> maps;
  std::optional<MeshOutput> mesh;
};

class FileFusion {
 public:
  FileFusion(const std::vector<Path>& datasets, const FuseToFilesOptions& asked, Call& call)
      : asked_(asked), ranks_(asked.ranks), call_(call), report_(call.report), outputs_(asked) {
    const Communicator::Place place = ranks_ != nullptr ? ranks_->place() : Communicator::Place{};
    writes_ = place.rank == 0;
    observer_ = writes_ ? call.observer : Observer{.should_stop = call.observer.should_stop};
    call.begin("opening");

    const OutputCheck check(writes_ ? outputs_.all() : std::vector<Output>(),
                            inputsOf(asked, datasets));
    if (writes_) volume_lock_ = lockForUpdate(asked.volume, {asked.resume});
    options_ = resolveFusion(datasets, asked);
    options_.memory = call.memory;
    if (!outputs_.maps.empty()) suitToMaps(options_);
    takeLargeRunOptions(asked, outputs_.main(), place, options_);
    if (writes_ && asked.memory_bytes > 0)
      options_.memory.laterSteps().unsized = outputs_.warnOfUnsized(call);
    if (!asked.resume.empty()) {
      // Only the volume may take the place of the one that is resumed.
      if (!volume_lock_) check.protect(asked.resume);
      resumed_ = openToResume(asked.resume, asked.volume, options_);
    }
    plan_ = openRun(options_, check, observer_, ranks_ != nullptr,
                    [this](std::span<const FrameJob> jobs) {
                      // Each rank has yet to choose its GPU.
                      if (ranks_ == nullptr) gpu_start_.beginIfWanted(jobs, options_);
                    });
    if (resumed_ && options_.track) requireFirstPoseToResume(plan_, resumed_->path());
    if (resumed_) {
      const std::vector<Setting> settings = textsOf(plan_.settings, currentRules(plan_.settings),
                                                    {plan_.hasImages(), plan_.hasScans()});
      requireCompatible(resumed_->header(), toText(resumed_->path()), settings, "this run");
    }
    if (writes_) fitOutputsToPlan();
    if (writes_ && outputs_.mesh && outputs_.mesh->model.texture) plan_.cache->holdImages();
    if (!writes_) options_.save_poses.clear();
    report_.endStage("open");
  }

  RunStatus run(const MeshInspector& inspect) {
    // From here on there is work to lose, so a signal ends only the steps that can be made again.
    const StopScope keeps_work;
    poses_ = findPoses(plan_, options_, observer_, outputs_.main());
    if (poses_.interrupted) {
      keeper().keepPosesSoFar();
      return RunStatus::kInterrupted;
    }
    if (options_.track || options_.refine) report_.endStage("poses");

    const Fusion fusion = fuseOrKeepPoses();
    if (!writes_) {
      serveBlocks(*ranks_, [&] { return fusion.map->blocks(); });
    } else if (writeOutputs(fusion, inspect) == RunStatus::kInterrupted) {
      return RunStatus::kInterrupted;
    } else if (ranks_ != nullptr) {
      stopServing(*ranks_);
    }
    if (fusion.checkpoint) fusion.checkpoint->discard();
    return RunStatus::kDone;
  }

 private:
  void fitOutputsToPlan() {
    if (outputs_.mesh && !hasPhotos(plan_))
      doWithoutPhotos("these frames have none", asked_, outputs_.mesh->model, asked_.given, call_);
    if (outputs_.mesh && !plan_.hasImages())
      doWithoutDepths("these frames are clouds", outputs_.mesh->model, asked_.given);
    OccupancyOptions any_robot;
    if (outputs_.maps.empty())
      warnOfUnused(robotRows(any_robot).options, asked_.given,
                   "it is for a map, such as -o map.yaml", observer_);
    if (outputs_.mesh) return;
    ModelOptions any;
    for (OptionGroup group : {shapeRows(any), placementRows(any)}) {
      std::erase_if(group.options, [&](const Option& option) {
        return !outputs_.maps.empty() &&
               (option.name == "up" || option.name == "bounds" || option.name == "min-weight");
      });
      warnOfUnused(group.options, asked_.given, "it is for the mesh, and there is no -o for one",
                   observer_);
    }
  }

  [[nodiscard]] WorkKeeper keeper() const {
    const bool meshes_need_frames =
        outputs_.mesh &&
        (outputs_.mesh->model.texture || (outputs_.mesh->model.drop_ghosts && plan_.hasImages()));
    return {{asked_, options_, plan_, poses_, meshes_need_frames}, outputs_.main(), call_};
  }

  Fusion fuseOrKeepPoses() {
    try {
      completePlan(plan_, options_, observer_);
      if (options_.find_object) report_.endStage("object");
      return fuse(plan_, options_, observer_, ranks_);
    } catch (const std::exception&) {
      keeper().keepFoundPoses();
      throw;
    }
  }

  void requireNotEmpty(const Fusion& fusion) {
    if (!fusion.stop_reason.empty() || !fusion.map->isEmpty()) return;
    if (resumed_ && plan_.settings.region)
      return call_.warn("these frames add nothing to the region");
    // Among many shards, one may well have nothing.
    if (options_.shard) {
      if (fusion.counts.frames_done > 0)
        call_.warn(
            Message("this shard's frames add nothing to the volume. If none does, fuse with no "
                    "{shard} to learn why"));
      return;
    }
    if (ranks_ != nullptr) stopServing(*ranks_);
    // Discard the checkpoint, or a rerun with other options is refused.
    if (fusion.checkpoint) fusion.checkpoint->discard();
    throw InputError(explainEmptyVolume(plan_));
  }

  RunStatus writeOutputs(const Fusion& fusion, const MeshInspector& inspect) {
    Map& map = *fusion.map;
    call_.watch(map);
    requireNotEmpty(fusion);
    if (resumed_) addResumed(*resumed_, map, observer_);
    reportFusion(plan_, fusion, report_);
    reportPoses(poses_, options_, report_);
    report_.endStage("fuse");
    if (fusion.stop_reason.empty()) return writeWhole(fusion, inspect);

    const Path part = keeper().keepFusedPart(fusion);
    if (!fusion.interrupted) throw ResourceError(fusion.stop_reason);
    if (!part.empty()) reportVolume(map, part, resumed_.has_value(), report_);
    return RunStatus::kInterrupted;
  }

  RunStatus writeWhole(const Fusion& fusion, const MeshInspector& inspect) {
    Map& map = *fusion.map;
    FirstFailure failure;
    // The volume goes first, so that no failure in meshing loses it.
    const bool is_saved = !outputs_.volume.empty() && failure.attempt([&] { saveVolume(map); });
    // The other ranks cannot send their blocks again once a stream of them has broken off.
    if (ranks_ != nullptr) failure.rethrow();
    writeProducts(map, inspect, failure);

    if (failure.happened() && ranks_ == nullptr && has_surface_)
      keeper().keepWholeVolume(fusion, is_saved ? outputs_.volume : Path());
    try {
      failure.rethrow();
    } catch (const Interrupted&) {
      return RunStatus::kInterrupted;
    }
    if (fusion.checkpoint) outputs_.sync();
    reportMemory(map, report_);
    report_.addTimes();
    return RunStatus::kDone;
  }

  void saveVolume(Map& map) {
    call_.begin("saving");
    map.save(outputs_.volume);
    report_.endStage("save");
  }

  /// Writes all that is made from the volume: the meshes, the maps and the preview.
  void writeProducts(Map& map, const MeshInspector& inspect, FirstFailure& failure) {
    const StopScope at_signal(observer_.should_stop);
    std::optional<MadeModel> model;
    const bool is_written = failure.attempt([&] {
      throwIfStopped();
      if (outputs_.mesh) {
        model = writeMeshes(*outputs_.mesh, map, inspect);
      } else {
        reportVolume(map, outputs_.volume, resumed_.has_value(), report_);
        report_.set("triangles", 0);
      }
    });
    const auto can_go_on = [&] { return !failure.happened() || ranks_ == nullptr; };
    if (!outputs_.maps.empty() && can_go_on()) {
      failure.attempt([&] {
        call_.begin("mapping");
        // The map takes an eighth of each block, and about as much for its cells.
        map.makeRoomFor(map.summary().blocks * blockBytes(false) / 4);
        writeMaps(outputs_.maps, map, mapOptionsOf(asked_), call_);
        report_.endStage("map");
      });
    }
    if (!outputs_.preview.empty() && can_go_on()) failure.attempt([&] { drawPreview(map, model); });
    // Scoring comes last, since it takes the model back to the frame of the poses.
    if (!plan_.held_out || !outputs_.mesh || !is_written || !can_go_on()) return;
    failure.attempt([&] {
      scoreOnFrames(modelInWorld(std::move(model), map, outputs_.mesh->model), *plan_.held_out,
                    plan_, {}, call_);
    });
  }

  void drawPreview(Map& map, const std::optional<MadeModel>& model) {
    std::vector<Double3> path_m;
    if (options_.track || asked_.draw_path) {
      for (const FrameJob& job : plan_.jobs) path_m.push_back(job.worldFromSensor().translation_m);
    }
    writePreview(outputs_.preview, map, outputs_.mesh ? outputs_.mesh->model : ModelOptions(),
                 model, path_m, call_);
  }

  std::optional<MadeModel> writeMeshes(const MeshOutput& output, Map& map,
                                       const MeshInspector& inspect) {
    call_.begin("meshing");
    StreamedMesh mesh = meshOf(map, output.model);
    report_.endStage("mesh");
    reportVolume(map, outputs_.volume, resumed_.has_value(), report_);
    report_.endStage("digest");
    if (!outputs_.preview.empty()) expectPreview(map, output.model);
    const ModelOptions& wanted = output.model;
    has_surface_ = mesh.triangles() > 0 || wanted.min_weight > 0 || wanted.bounds;
    if (const Message cause = mesh.triangles() == 0 ? explainTinyDepths(plan_) : Message();
        !cause.empty())
      throw InputError(cause);
    // The inspector may copy and index the mesh.
    if (inspect) {
      map.makeRoomFor(5 * mesh.bytes());
      map.memory().require(5 * mesh.bytes(), "scoring the mesh");
    }
    Mesh inspected;
    if (inspect) mesh.forEachPart([&](const Mesh& part) { appendPart(inspected, part); });
    const ModelFrames frames = framesOf(plan_, wanted, call_);
    std::optional<MadeModel> model = output.write(mesh, map, frames, call_).model;
    if (!inspect) return model;
    inspect(inspected, plan_);
    report_.endStage("evaluate");
    return model;
  }

  const FuseToFilesOptions& asked_;
  Communicator* ranks_;
  Call& call_;
  Report& report_;
  Outputs outputs_;
  FusionOptions options_;
  /// Among several ranks, only rank 0 writes files and talks.
  bool writes_ = true;
  Observer observer_;
  /// A volume that turns out to have no surface at all is not worth keeping.
  bool has_surface_ = true;
  std::optional<DiskFile> volume_lock_;
  std::optional<VolumeFile> resumed_;
  GpuHeadStart gpu_start_;
  FusionPlan plan_;
  PoseReport poses_;
};

}  // namespace

RunStatus writeFusion(const std::vector<Path>& datasets, const FuseToFilesOptions& options,
                      Call& call, const MeshInspector& inspect) {
  return FileFusion(datasets, options, call).run(inspect);
}

Summary fuseToFiles(const Paths& datasets, FuseToFilesOptions options,
                    const RunObserver& observer) {
  const auto body = [&](Call& call) { return call.summary(writeFusion(datasets, options, call)); };
  return perform(options, observer, body,
                 options.ranks != nullptr ? options.ranks->placeOnMachine().size : 1);
}

}  // namespace tsdf
