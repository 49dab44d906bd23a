#include "pipeline/held_out.h"

#include "analysis/depth_scores.h"
#include "analysis/evaluation.h"
#include "analysis/photo_scores.h"
#include "analysis/registration.h"
#include "analysis/surface_samples.h"
#include "base/parallel.h"
#include "base/percentile.h"
#include "base/spread.h"
#include "io/datasets/frame_survey.h"
#include "io/datasets/visibility.h"
#include "pipeline/options/frame_choice.h"
#include "pipeline/posing/dataset_photos.h"
#include "pipeline/reporting.h"
#include "volume/frames/frame_size.h"

namespace tsdf {
namespace {

constexpr struct {
  /// A sensor errs by about this share of its typical reading, which gives the default threshold.
  double threshold_per_depth = 0.01;
  /// The surface between two rings of a LiDAR is true, so it may be so many thresholds from both.
  double precision_reach = 2;
  /// About so many of a frame's points fit its pose, and so many of a scan's are scored.
  size_t fitted_points = 2000;
  size_t scored_returns = 50000;
  /// If a smaller share of the readings meets the mesh, the two probably lie in different frames.
  double least_sane_share = 0.05;
  /// An index of a mesh, and the work of drawing it, take about so many times its own memory.
  size_t copies_of_mesh = 3;
  /// A thread holds a frame, its photo, and several planes of the size that photos are scored at.
  size_t bytes_per_thread = 40 * kMegabyte;
} kHeldOut;

double shareOfCount(size_t part, size_t whole) {
  return static_cast<double>(part) / static_cast<double>(whole);
}

/// About `most` of a frame's readings in range, spread evenly, in the sensor's frame.
std::vector<Double3> pointsOfFrame(const LoadedFrame& loaded, size_t most) {
  std::vector<Double3> points_m;
  if (loaded.scan) {
    for (const Float3& point_m : spreadEvenly(loaded.scan->points_m, most))
      points_m.push_back(point_m.as<double>());
    return points_m;
  }
  const DepthFrame& frame = loaded.frame;
  const int stride = std::max(static_cast<int>(std::sqrt(shareOfCount(frame.pixels(), most))), 1);
  forEachReadingOnGrid(frame, stride, [&](int column, int row, double depth_m) {
    points_m.push_back(rayOf(frame.intrinsics, column, row) * depth_m);
  });
  return points_m;
}

/// Returns `work(frame)` for each job, or an empty result for a frame that its dataset skips.
template <typename Work>
auto forEachFrame(std::span<const FrameJob> jobs, const Counter& count, const Work& work) {
  std::vector<std::invoke_result_t<Work, LoadedFrame&>> results(jobs.size());
  parallelForWithOrderedErrors(jobs.size(), [&](size_t i) {
    throwIfStopped();
    FrameJob job = jobs[i];
    job.color = false;
    LoadedFrame loaded;
    loadFrame(job, loaded);
    if (loaded.failure.empty()) results[i] = work(loaded);
    count(1);
  });
  return results;
}

[[noreturn]] void refuseEmptyFrames() {
  throw InputError(
      Message("the frames to score against have no readings in range. Check "
              "{max-depth} and {depth-scale}."));
}

class FrameScorer {
 public:
  FrameScorer(const ScoredModel& model, FusionPlan held_out, const FusionPlan& fused,
              const EvaluationOptions& options, const Observer& observer)
      : model_(model),
        plan_(std::move(held_out)),
        fused_(fused),
        options_(options),
        observer_(observer) {
    for (FrameJob& job : plan_.jobs) job.purpose = Purpose::kFusing;
    // A camera that was fitted to these very photos would make the yardstick follow the program.
    plan_.has_checked_color_camera = true;
    threshold_m_ = options.thresholds_m.empty() ? defaultThresholdM() : options.thresholds_m[0];
  }

  FrameScores run() {
    if (options_.align != Registration::kNone) fitPoses();
    FrameScores scores{plan_.jobs.size(), threshold_m_, scoreDepth(), scoreScans(), scorePhotos()};
    if (!scores.depth && !scores.scans) refuseEmptyFrames();
    return scores;
  }

 private:
  /// It follows the frames alone, so every mesh of a scene gets the same one.
  [[nodiscard]] double defaultThresholdM() const {
    const double depth_m = typicalDepthM(plan_.jobs);
    if (depth_m == 0) refuseEmptyFrames();
    return nearestRoundLength(kHeldOut.threshold_per_depth * depth_m);
  }

  const SurfaceIndex& index() {
    if (!index_) observer_.progress("indexing", 0, 0);
    return index_ ? *index_ : index_.emplace(model_.mesh);
  }

  /// Moves each frame onto the mesh, so that an error of its pose does not count.
  void fitPoses() {
    const SurfaceIndex& surface = index();
    const std::vector<FrameJob> jobs = plan_.jobs;
    const std::vector<std::optional<Pose>> fitted =
        forEachFrame(jobs, observer_.count("aligning", jobs.size()), [&](LoadedFrame& loaded) {
          return std::optional(fitToSurface(pointsOfFrame(loaded, kHeldOut.fitted_points),
                                            loaded.worldFromSensor(), surface, threshold_m_));
        });
    for (const auto& dataset : plan_.datasets) {
      const auto first = std::ranges::find(jobs, dataset.get(), &FrameJob::dataset);
      if (first == jobs.end()) continue;
      SensorPath path = first->path ? *first->path : SensorPath{};
      for (size_t i = path.world_from_sensors.size(); i < dataset->frames.size(); ++i)
        path.world_from_sensors.push_back(first->poseOfFrame(i));
      for (size_t i = 0; i < jobs.size(); ++i) {
        if (jobs[i].dataset == dataset.get() && fitted[i])
          path.world_from_sensors[frameIndexOf(jobs[i])] = fitted[i];
      }
      follow(std::move(path), *dataset, plan_);
    }
  }

  [[nodiscard]] static std::vector<FrameJob> jobsOfKind(std::span<const FrameJob> jobs,
                                                        bool scans) {
    std::vector<FrameJob> chosen;
    std::ranges::copy_if(jobs, std::back_inserter(chosen), [&](const FrameJob& job) {
      return job.dataset->scans.has_value() == scans;
    });
    return chosen;
  }

  [[nodiscard]] std::optional<FrameScores::OfDepth> scoreDepth() const {
    const std::vector<FrameJob> jobs = jobsOfKind(plan_.jobs, false);
    if (jobs.empty()) return std::nullopt;
    const Rasterizer mesh(model_.mesh);
    const auto tally = [&](const LoadedFrame& loaded) {
      return tallyDepth(mesh, loaded.frame, threshold_m_, fused_.settings, model_.object_space);
    };
    DepthTally all;
    for (DepthTally& one : forEachFrame(jobs, observer_.count("scoring depth", jobs.size()), tally))
      all += std::exchange(one, {});
    if (all.readings == 0) return std::nullopt;

    FrameScores::OfDepth scores{shareOfCount(all.errors_m.size(), all.readings),
                                shareOfCount(all.within, all.readings),
                                shareOfCount(all.floaters, all.readings),
                                {},
                                {}};
    if (all.on_small > 0) scores.within_on_small = shareOfCount(all.within_on_small, all.on_small);
    if (!all.errors_m.empty()) scores.median_m = percentileOf(all.errors_m, 0.5);
    return scores;
  }

  [[nodiscard]] std::optional<FrameScores::OfScans> scoreScans() {
    const std::vector<FrameJob> jobs = jobsOfKind(plan_.jobs, true);
    if (jobs.empty()) return std::nullopt;
    const SurfaceIndex& surface = index();
    const auto tally = [&](LoadedFrame& loaded) {
      std::pair<size_t, size_t> near_of_all;
      for (const Double3& point_m : pointsOfFrame(loaded, kHeldOut.scored_returns)) {
        const Double3 in_world_m = loaded.worldFromSensor() * point_m;
        if (!isInRegion(in_world_m, fused_.settings) ||
            (model_.object_space && !model_.object_space->holds(in_world_m)))
          continue;
        near_of_all.first += surface.distanceM(in_world_m, threshold_m_) < threshold_m_ ? 1 : 0;
        ++near_of_all.second;
      }
      return near_of_all;
    };
    size_t near = 0;
    size_t returns = 0;
    for (const auto& one :
         forEachFrame(jobs, observer_.count("scoring scans", jobs.size()), tally)) {
      near += one.first;
      returns += one.second;
    }
    if (returns == 0) return std::nullopt;
    return FrameScores::OfScans{precisionBy(jobs), shareOfCount(near, returns)};
  }

  [[nodiscard]] double precisionBy(std::vector<FrameJob> scans) const {
    for (FrameJob job : jobsOfKind(fused_.jobs, true)) {
      job.purpose = Purpose::kFusing;
      scans.push_back(job);
    }
    const Mesh samples = samplePoints(model_.mesh, options_.samples, options_.seed);
    const Mesh supported = seenPoints(samples, scans, kHeldOut.precision_reach * threshold_m_,
                                      observer_.count("scoring the mesh", scans.size()));
    return shareOfCount(supported.vertices.size(), std::max<size_t>(samples.vertices.size(), 1));
  }

  [[nodiscard]] std::optional<FrameScores::OfPhotos> scorePhotos() const {
    if (!model_.style.colored && !model_.style.texture) return std::nullopt;
    const std::unique_ptr<PhotoSource> photos = photosOf(plan_);
    if (!photos) return std::nullopt;
    std::vector<PhotoTally> tallies(photos->poses().size());
    const Counter count = observer_.count("scoring colours", tallies.size());
    const auto tally = [&](size_t i) {
      throwIfStopped();
      PosedPhoto photo;
      if (photos->read(i, photo)) runIsolated([&] { tallies[i] = tallyPhoto(model_, photo); });
      count(1);
    };
    if (photos->isSequential()) {
      for (size_t i = 0; i < tallies.size(); ++i) tally(i);
    } else {
      parallelForWithOrderedErrors(tallies.size(), tally);
    }
    PhotoTally all;
    for (const PhotoTally& one : tallies) all += one;
    if (all.photos == 0) return std::nullopt;
    FrameScores::OfPhotos scores{{}, all.psnr_sum_db / static_cast<double>(all.photos)};
    if (all.patches > 0) scores.detail = all.correlation_sum / static_cast<double>(all.patches);
    return scores;
  }

  const ScoredModel& model_;
  FusionPlan plan_;
  const FusionPlan& fused_;
  const EvaluationOptions& options_;
  const Observer& observer_;
  double threshold_m_;
  std::optional<SurfaceIndex> index_;
};

}  // namespace

ScoredModel modelInWorld(std::optional<MadeModel> model, Map& map, const ModelOptions& options) {
  if (model) {
    moveMesh(model->mesh_from_world.inverse(), model->mesh);
    map.makeRoomFor(kHeldOut.copies_of_mesh *
                    meshBytes(model->mesh.vertices.size(), model->mesh.triangles.size()));
    return {{std::move(model->mesh), std::move(model->style)}, std::move(model->object_space)};
  }
  StreamedMesh mesh = meshOf(map, options);
  const size_t work_bytes = kHeldOut.copies_of_mesh * mesh.bytes();
  map.makeRoomFor(mesh.bytesToJoin(work_bytes));
  return {{mesh.joined(map.memory(), work_bytes, "scoring holds the mesh whole, and so",
                       Message("fuse a part, with {region}")),
           {map.summary().colored_blocks > 0, map.header().settings.voxel_size_m}}};
}

FrameScores scoreOnFrames(const ScoredModel& model, FusionPlan held_out, const FusionPlan& fused,
                          const EvaluationOptions& options, Call& call) {
  const Mesh& mesh = model.mesh;
  call.memory.require(
      kHeldOut.copies_of_mesh * meshBytes(mesh.vertices.size(), mesh.triangles.size()) +
          threadCount() * kHeldOut.bytes_per_thread +
          held_out.jobs.size() * kMostScoredReadings * sizeof(float) +
          (held_out.hasScans() ? 2 * options.samples * sizeof(Vertex) : 0),
      "scoring against frames", Message("score fewer of them, with a larger {hold-out}"));
  const FrameScores scores =
      FrameScorer(model, std::move(held_out), fused, options, call.observer).run();
  const double met =
      std::max(scores.depth ? scores.depth->within : 0, scores.scans ? scores.scans->recall : 0);
  if (met < kHeldOut.least_sane_share) {
    call.warn(
        Message("hardly a reading meets the mesh. Check that it is in the frame of these "
                "poses, as it is not after {track}, {up}, {center} or {scale}"));
  }
  reportFrameScores(scores, call.report);
  call.report.endStage("score");
  return scores;
}

}  // namespace tsdf
