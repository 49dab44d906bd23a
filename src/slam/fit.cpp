#include "slam/fit.h"

#include "volume/frames/eigen_decomposition.h"
#include "volume/map/map.h"

namespace tsdf {
namespace {

/// The pose moved by `length_m` in the direction that is held least.
Pose slid(const Fit& fit, double length_m) {
  const std::array<double, 6> way = decomposeSymmetric(fit.system.matrix).vectors[0];
  const Mat3<double> turn =
      smallRotation(Double3{way[0], way[1], way[2]} * (length_m / fit.radius_m));
  const Double3 pivot_m = fit.pivot_in_world_m;
  return {turn * fit.world_from_sensor.rotation,
          turn * (fit.world_from_sensor.translation_m - pivot_m) + pivot_m +
              Double3{way[3], way[4], way[5]} * length_m};
}

/// Noise tilts a map's normals, so even a bare wall has a least eigenvalue above 0. What truly
/// holds a pose also pulls it back after a push.
bool isHeld(const DownsampledFrame& downsampled, const Fit& fit, const IcpParameters& icp,
            Map& map) {
  constexpr double kSureEigenvalue = 0.02;
  constexpr double kPushVoxels = 1.5;

  if (fit.leastEigenvalue() < kLeastEigenvalue) return false;
  if (fit.leastEigenvalue() >= kSureEigenvalue) return true;
  const double push_m = kPushVoxels * map.header().settings.voxel_size_m;
  const std::array pushed{slid(fit, push_m), slid(fit, -push_m)};
  const std::vector<Fit> back = alignFrom(downsampled, pushed, icp, map);
  // With nothing to hold them, they stay two pushes apart.
  return displacementM(back[0].world_from_sensor, back[1].world_from_sensor, fit.radius_m) <
         0.25 * displacementM(pushed[0], pushed[1], fit.radius_m);
}

}  // namespace

double Fit::leastEigenvalue() const { return decomposeSymmetric(system.matrix).values[0]; }

std::vector<Fit> alignEach(std::span<const PosedDownsampledFrame> guesses, const IcpParameters& icp,
                           Map& map) {
  std::vector<Probe> probes;

  std::vector<AlignmentTask> tasks(guesses.size());
  for (size_t i = 0; i < guesses.size(); ++i) {
    const bool repeats = i > 0 && guesses[i].downsampled == guesses[i - 1].downsampled;
    tasks[i] =
        repeats ? tasks[i - 1] : guesses[i].downsampled->addProbes(icp.probes, probes, icp.trust);
    tasks[i].world_from_sensor = guesses[i].world_from_sensor;
    tasks[i].most_steps = icp.most_steps;
    tasks[i].uses_color = icp.uses_color;
  }
  const std::vector<AlignmentResult> results = map.align(probes, tasks);
  std::vector<Fit> fits(tasks.size());
  for (size_t i = 0; i < fits.size(); ++i) {
    const AlignmentSums& sums = results[i].sums;
    const auto total = [&](AlignmentSums::Word word) {
      return static_cast<double>(sums.words[word]);
    };
    const double count = std::max<double>(tasks[i].probe_count, 1);
    fits[i] = {rigid(results[i].world_from_sensor),
               total(AlignmentSums::kObserved) / count,
               total(AlignmentSums::kNear) / std::max(total(AlignmentSums::kObserved), 1.0),
               total(AlignmentSums::kFit) / AlignmentSums::kUnit / tasks[i].weight,
               sums.system(),
               results[i].last_step_squared < 0.1 * 0.1,
               results[i].world_from_sensor * tasks[i].pivot_m,
               tasks[i].radius_m};
  }
  return fits;
}

std::vector<Fit> alignFrom(const DownsampledFrame& downsampled, std::span<const Pose> guesses,
                           const IcpParameters& icp, Map& map) {
  std::vector<PosedDownsampledFrame> posed;
  posed.reserve(guesses.size());
  for (const Pose& guess : guesses) posed.push_back({&downsampled, guess});
  std::vector<Fit> fits = alignEach(posed, icp, map);
  // Equal scores keep their order, which std::sort would leave to the library.
  std::multimap<double, Fit, std::greater<>> by_score;
  for (const Fit& fit : fits) by_score.emplace(fit.score, fit);
  std::ranges::transform(by_score, fits.begin(), [](const auto& entry) { return entry.second; });
  return fits;
}

ConstrainedFit alignConstrained(const DownsampledFrame& downsampled, std::span<const Pose> guesses,
                                IcpParameters icp, Map& map,
                                const std::function<Map&()>& colored_map) {
  const auto align_to = [&](Map& target) {
    const Fit fit = alignFrom(downsampled, guesses, icp, target).front();
    return ConstrainedFit{fit, isHeld(downsampled, fit, icp, target), icp.uses_color};
  };
  const ConstrainedFit by_shape = align_to(map);
  if (by_shape.is_held || !downsampled.hasColor()) return by_shape;
  icp.uses_color = true;
  return align_to(colored_map());
}

VolumeSettings alignmentSettings(double voxel_size_m) {
  return {.voxel_size_m = voxel_size_m, .weighting = Weighting::kSensor};
}

}  // namespace tsdf
