#include "analysis/evaluation.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "analysis/color_scale.h"
#include "analysis/registration.h"
#include "analysis/surface_samples.h"
#include "base/parallel.h"
#include "volume/mesh/mesh_measures.h"

namespace tsdf {
namespace {

constexpr double kScanNetCellM = 0.02;
/// The scripts of both benchmarks have this threshold.
constexpr double kBenchmarkThresholdM = 0.05;
/// Otherwise it is about this share of the reference's radius: 2 cm in a room, and 10 cm in a
/// street.
constexpr double kThresholdPerRadius = 0.01;
/// Samples that are culled are made denser beforehand, by at most this factor.
constexpr size_t kMostOversampling = 20;
constexpr size_t kMostSamples = 100000000;

std::vector<double> thresholdsOf(const EvaluationOptions& options, const Mesh& reference) {
  if (options.samples < 1 || options.samples > kMostSamples)
    throw InputError(Message("{samples} is ", options.samples, ". Give from 1 to ",
                             groupedText(kMostSamples), "."));
  for (const double threshold_m : options.thresholds_m) {
    if (!(threshold_m > 0 && std::isfinite(threshold_m)))
      throw InputError(
          Message("{threshold} has ", threshold_m, ". Give lengths above 0, in metres."));
  }
  if (!options.thresholds_m.empty()) return options.thresholds_m;
  if (options.distances != DistanceRule::kSurface) return {kBenchmarkThresholdM};
  const double radius_m = crossRadiusM(reference);
  // Points on one line have no width to follow.
  return {nearestRoundLength(kThresholdPerRadius * (radius_m > 1e-6 ? radius_m : 2))};
}

void requireArea(const Mesh& mesh, const std::string& side) {
  if (!samplePoints(mesh, 1, 0).vertices.empty()) return;
  throw InputError(concat("the ", side,
                          mesh.vertices.empty() ? " is empty" : "'s triangles have no area",
                          ". Check that it is the right one."));
}

/// The points that stand for one side. `seen_share` is set if they are culled.
Mesh pointsOf(const Mesh& mesh, const EvaluationOptions& options, uint64_t seed,
              const std::function<Mesh(const Mesh&)>& cull, double& seen_share) {
  const bool is_replica = options.distances == DistanceRule::kReplica;
  const Mesh all = options.distances == DistanceRule::kScanNet
                       ? meansOfCells(mesh, kScanNetCellM)
                       : samplePoints(mesh, options.samples, seed,
                                      is_replica ? Sampling::kIndependent : Sampling::kEven);
  Mesh seen = cull ? cull(all) : all;
  seen_share = static_cast<double>(seen.vertices.size()) / static_cast<double>(all.vertices.size());
  if (seen.vertices.empty()) {
    throw InputError(
        "no frame saw the surface. Check that it is in the frame of the poses, in metres.");
  }
  if (!is_replica || seen_share == 1) return seen;
  // That script samples after culling, and its distances depend on how dense the samples are.
  const double count =
      static_cast<double>(options.samples) / std::max(seen_share, 1.0 / kMostOversampling);
  return cull(samplePoints(mesh, static_cast<size_t>(count), seed, Sampling::kIndependent));
}

/// How near some points are to a surface.
struct Nearness {
  Nearness(const Mesh& points, const SurfaceIndex& surface, const Counter& count)
      : sorted_m(points.vertices.size()) {
    std::vector<double> cosines(sorted_m.size());
    constexpr size_t kGrain = 256;
    parallelFor(sorted_m.size(), kGrain, [&](size_t i) {
      if (i % kGrain == 0) count(std::min(kGrain, sorted_m.size() - i));
      const SurfaceIndex::Nearest nearest = surface.nearest(points.vertices[i].position_m);
      const Double3 normal = normalized(points.vertices[i].normal.as<double>());
      sorted_m[i] = nearest.distance_m;
      cosines[i] = normal == Double3{} || nearest.normal == Double3{}
                       ? -1
                       : std::fabs(dot(normal, nearest.normal));
    });
    std::ranges::sort(sorted_m);
    std::erase(cosines, -1);
    if (!cosines.empty()) mean_cosine = meanOf(cosines);
  }

  static double meanOf(const std::vector<double>& values) {
    return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
  }

  [[nodiscard]] Evaluation::Distances distances() const {
    const auto percentile = [&](double share) {
      return sorted_m[static_cast<size_t>(std::ceil(share * static_cast<double>(sorted_m.size()))) -
                      1];
    };
    return {sorted_m.size(), meanOf(sorted_m), percentile(0.5), percentile(0.95)};
  }

  [[nodiscard]] double shareWithin(double threshold_m) const {
    return static_cast<double>(std::ranges::upper_bound(sorted_m, threshold_m) - sorted_m.begin()) /
           static_cast<double>(sorted_m.size());
  }

  std::vector<double> sorted_m;
  std::optional<double> mean_cosine;
};

Message adviseOnAligning(double size_ratio, Registration align) {
  const Message finding("the score is near zero, and the mesh is ",
                        fixedText(size_ratio, size_ratio < 0.01 ? 5 : 2),
                        " times the size of the reference. ");
  if (align == Registration::kSimilar)
    return Message(
        finding,
        "No alignment was found. Crop both to the part that they share, or check {threshold}.");
  const bool differs_in_size =
      align == Registration::kRigid || size_ratio < 0.8 || size_ratio > 1.25;
  return Message(finding, "If they are in different frames or units, use ",
                 Setting{"align", differs_in_size ? "similar" : "rigid"}, ".");
}

}  // namespace

double nearestRoundLength(double length_m) {
  // The steps are 2 to 2.5 times apart, so the next one above two thirds is about the nearest.
  return roundUpNicely(length_m / 1.5);
}

size_t bytesForSamples(const EvaluationOptions& options, const Culling& culling) {
  if (options.distances == DistanceRule::kScanNet) return 0;
  const bool is_replica = options.distances == DistanceRule::kReplica;
  // Both sides have points and distances, and one has a copy of its points and its cosines.
  size_t bytes = 3 * (sizeof(Vertex) + sizeof(double));
  // An index takes about twice what its points do. Culling holds all points, and copies of them.
  if (is_replica) bytes += 4 * sizeof(Vertex);
  if (culling.keep_seen) bytes += 2 * sizeof(Vertex) * (is_replica ? kMostOversampling : 1);
  return bytes * std::min(options.samples, kMostSamples);
}

CulledEvaluation evaluateMesh(Mesh& mesh, const Mesh& reference, const EvaluationOptions& options,
                              const Culling& culling, const Observer& observer) {
  requireArea(mesh, "mesh");
  requireArea(reference, "reference");
  const std::vector<double> thresholds_m = thresholdsOf(options, reference);
  CulledEvaluation result;
  const bool to_surface = options.distances == DistanceRule::kSurface;
  std::optional<SurfaceIndex> reference_index;
  if (options.align != Registration::kNone) {
    observer.progress("aligning", 0, 0);
    const bool may_scale = options.align == Registration::kSimilar;
    const Pose motion =
        registerMesh(mesh, reference, reference_index.emplace(reference), may_scale);
    moveMesh(motion, mesh);
    result.reference_from_mesh = transformOf(motion);
    result.scale = may_scale ? scaleOf(motion) : 1;
  }

  observer.progress("sampling", 0, 0);
  std::function<Mesh(const Mesh&)> cull;
  // The margin is half the threshold, so that what is just behind a surface is not a miss.
  if (culling.keep_seen) {
    cull = [&](Mesh cloud) {
      const Pose motion = culling.moves_with_mesh ? poseOf(result.reference_from_mesh) : Pose();
      moveMesh(motion.inverse(), cloud);
      Mesh seen = culling.keep_seen(cloud, thresholds_m[0] / 2 / scaleOf(motion));
      moveMesh(motion, seen);
      return seen;
    };
  }
  const Mesh on_mesh =
      pointsOf(mesh, options, options.seed, culling.of_mesh_too ? cull : nullptr, result.mesh_seen);
  const Mesh on_reference =
      pointsOf(reference, options, options.seed + 1, cull, result.reference_seen);
  observer.progress("indexing", 0, 0);
  if (!to_surface || !reference_index)
    reference_index.emplace(to_surface ? reference : on_reference);
  const SurfaceIndex mesh_index(to_surface ? mesh : on_mesh);
  const Counter count =
      observer.count("scoring", on_mesh.vertices.size() + on_reference.vertices.size());
  const Nearness accuracy(on_mesh, *reference_index, count);
  const Nearness completeness(on_reference, mesh_index, count);
  result.accuracy = accuracy.distances();
  result.completeness = completeness.distances();
  result.chamfer_m = (result.accuracy.mean_m + result.completeness.mean_m) / 2;
  if (accuracy.mean_cosine && completeness.mean_cosine)
    result.normal_consistency = (*accuracy.mean_cosine + *completeness.mean_cosine) / 2;
  for (const double threshold_m : thresholds_m) {
    const double precision = accuracy.shareWithin(threshold_m);
    const double recall = completeness.shareWithin(threshold_m);
    result.scores.push_back(
        {threshold_m, precision, recall,
         precision + recall > 0 ? 2 * precision * recall / (precision + recall) : 0});
  }
  if (options.distances == DistanceRule::kScanNet && !reference.triangles.empty()) {
    MeshMeter meter(thresholds_m[0]);
    meter.add(reference);
    // The area is in squares of the threshold.
    if (meter.areaM2(1) > 4 * static_cast<double>(reference.vertices.size()))
      observer.warn(
          Message("{distances scannet} measures to the reference's vertices, and they lie further "
                  "apart than the threshold. Subdivide the reference, or leave the option out"));
  }
  const Evaluation::Score widest =
      std::ranges::max(result.scores, {}, &Evaluation::Score::threshold_m);
  if (std::max(widest.precision, widest.recall) < 0.15)
    observer.warn(adviseOnAligning(
        length(boundsOf(on_mesh).size()) / length(boundsOf(on_reference).size()), options.align));
  return result;
}

void colorByDistance(Mesh& mesh, const SurfaceIndex& surface, double scale_m) {
  parallelFor(mesh.vertices.size(), 256, [&](size_t i) {
    Vertex& vertex = mesh.vertices[i];
    vertex.color = errorColor(surface.distanceM(vertex.position_m, scale_m) / scale_m);
  });
}

}  // namespace tsdf
