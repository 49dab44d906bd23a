#include "pipeline/fusion/object_survey.h"

#include "base/percentile.h"
#include "base/spread.h"
#include "pipeline/fusion/fusion.h"
#include "pipeline/options/turntable.h"
#include "surface/object/isolation.h"
#include "surface/object/orbit.h"
#include "volume/mesh/mesh_measures.h"

namespace tsdf {
namespace {

struct ObjectGridRule {
  /// The survey fuses so many frames, with so many voxels along the side of its box.
  static constexpr size_t kSurveyFrames = 48;
  static constexpr double kSurveyVoxels = 240;
  /// The region reaches beyond the object by this share of its diagonal and so many of the survey's
  /// voxels. It then holds the thin parts that the survey missed, and enough floor to fit a plane.
  static constexpr double kMarginShare = 0.08;
  static constexpr double kMarginVoxels = 4;
  /// Voxels that are finer than a pixel or than the noise add no detail, and fray thin parts.
  static constexpr double kVoxelInPixels = 1;
  static constexpr double kVoxelInSigmas = 1;
  /// A ray that passes a voxel adds a sample of the truncation. With a narrow band, the rays that
  /// miss a leg or a handle so do not wear it away.
  static constexpr double kTruncationVoxels = 2;
  /// This bounds the memory and the time for exact depth.
  static constexpr double kMostVoxelsAcross = 400;
};

std::vector<Pose> posesOfJobs(const FusionPlan& plan) {
  std::vector<Pose> poses(plan.jobs.size());
  std::ranges::transform(plan.jobs, poses.begin(), &FrameJob::worldFromSensor);
  return poses;
}

/// A turntable that tracking has lost would be fused into a thing that is round.
void requireTurntableFollowed(const FusionPlan& plan) {
  if (findOrbit(posesOfJobs(plan))) return;
  throw InputError(Message(plan.datasets[0]->path,
                           ": something moves before a still camera, but tracking finds no turn. "
                           "Record a turntable from closer, or put things with corners on it "
                           "beside a round object. For the whole scene, use {preset model}."));
}

SearchSpace spaceToSearch(const FusionPlan& plan) {
  return withErrorsStarting(concat(plan.datasets[0]->path, ": "), [&] {
    return SearchSpace(boundsOf(plan.settings.region), posesOfJobs(plan));
  });
}

/// The survey is no part of a shard's share or of a checkpoint, and says nothing.
std::unique_ptr<Map> fuseSurvey(FusionPlan plan, const Bounds& space,
                                const FusionOptions& options) {
  plan.jobs = spreadEvenly(plan.jobs, ObjectGridRule::kSurveyFrames);
  for (size_t i = 0; i < plan.jobs.size(); ++i) {
    plan.jobs[i].number = i;
    plan.jobs[i].color = false;
  }
  plan.settings =
      validated({.voxel_size_m = maxMagnitude(space.size()) / ObjectGridRule::kSurveyVoxels,
                 .weighting = plan.settings.weighting,
                 .region = Region{arrayOf(space.min_m), arrayOf(space.max_m)}});
  FusionOptions quick = options;
  quick.backend = BackendKind::kCpu;
  quick.carve = false;
  quick.shard.reset();
  quick.checkpoint.clear();
  return fuse(plan, quick).map;
}

/// The least of 1, 1.5, 2, 3, 4, 5, 6 and 8, times a power of ten, that is no less than the value.
double roundUpFinely(double value) {
  // A quotient of exact numbers is the same double as when it is typed.
  double divisor = 1;
  while (value * divisor < 10) divisor *= 10;
  for (const double digits : {10, 15, 20, 30, 40, 50, 60, 80, 100}) {
    if (digits / divisor >= value) return digits / divisor;
  }
  return roundUpNicely(value);
}

double voxelSizeFor(const Bounds& object, const Ledger& ledger) {
  std::vector<double> finest_m;
  for (const auto& [frame, entry] : ledger) {
    if (frame.kind == FrameKind::kScan) continue;
    const double distance_m = length(object.centre() - frame.pose().translation_m);
    finest_m.push_back(
        std::max(ObjectGridRule::kVoxelInPixels * distance_m / std::fabs(frame.intrinsics[0]),
                 ObjectGridRule::kVoxelInSigmas * frame.noise_m * distance_m * distance_m));
  }
  return roundUpFinely(std::max(medianOf(finest_m),
                                maxMagnitude(object.size()) / ObjectGridRule::kMostVoxelsAcross));
}

/// Its corners are round numbers, for people to type.
Region regionAround(const Bounds& object, double survey_voxel_m) {
  const Bounds box = object.widened(ObjectGridRule::kMarginShare * length(object.size()) +
                                    ObjectGridRule::kMarginVoxels * survey_voxel_m);
  double steps_per_m = 1;
  while (steps_per_m * survey_voxel_m < 0.5) steps_per_m *= 10;
  // Adding zero turns -0 into 0.
  return {arrayOf(floorEach(box.min_m * steps_per_m) / steps_per_m + Double3{}),
          arrayOf(Double3{} - floorEach(-box.max_m * steps_per_m) / steps_per_m)};
}

/// Returns the region and the voxel size that suit the object.
std::pair<Region, double> surveyObject(const FusionPlan& plan, const FusionOptions& options) {
  const SearchSpace space = spaceToSearch(plan);
  const std::unique_ptr<Map> survey = fuseSurvey(plan, space.box, options);
  const VolumeHeader& header = survey->header();
  StreamedMesh parts = survey->mesh();
  Mesh mesh = parts.joined(survey->memory(), 2 * parts.bytes(), "finding the object",
                           Message("give a {region} and a {voxel}"));
  const std::vector<Backdrop> backdrops = withErrorsStarting(
      concat(plan.datasets[0]->path, ": "), [&] { return isolateObject(mesh, header, space); });

  Bounds object = boundsOf(mesh);
  const double voxel_size_m = voxelSizeFor(object, header.ledger);
  // The region takes in the floor under an object whose legs the survey missed.
  if (const std::optional<Backdrop> support = nearestBackdrop(backdrops, mesh)) {
    for (const Vertex& vertex : mesh.vertices) object.take(support->footOf(vertex.position_m));
  }
  return {regionAround(object, header.settings.voxel_size_m), voxel_size_m};
}

}  // namespace

void requireOrbit(const FusionPlan& plan) { spaceToSearch(plan); }

void fitGridToObject(FusionPlan& plan, const FusionOptions& options, const Observer& observer) {
  if (followsTurntable(plan)) requireTurntableFollowed(plan);
  VolumeSettings settings = options;
  settings.region = plan.settings.region;
  if (!settings.region || settings.voxel_size_m == 0) {
    observer.progress("finding the object", 0, 0);
    const auto [region, voxel_size_m] = surveyObject(plan, options);
    if (!settings.region) settings.region = region;
    if (settings.voxel_size_m == 0)
      settings.voxel_size_m = std::max(voxel_size_m, options.least_default_voxel_m);
  }
  if (settings.truncation_m == 0)
    settings.truncation_m = ObjectGridRule::kTruncationVoxels * settings.voxel_size_m;
  plan.settings = validated(settings);
  plan.is_fitted_to_object = true;
}

}  // namespace tsdf
