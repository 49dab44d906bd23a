#pragma once

// Which way is up in a scene, by its floors and by how its sensors were held.

#include "tsdf/up_axis.h"
#include "volume/raycast/viewpoint.h"

namespace tsdf {

/// A small part of a surface. Its normal has unit length.
struct Facet {
  Double3 normal;
  double area;
  Double3 place_m{};
};

/// How the sensors of a scene were held and moved.
class SensorHabits {
 public:
  /// Scans count as from cameras if all of the scene lies ahead of them along z. `usual_up`, of
  /// unit length, stands in if the sensors were held every way.
  SensorHabits(const Ledger& ledger, std::span<const Double3> scene_m,
               Double3 usual_up = {0, 0, 1});
  /// For sensors that are not known. `usual_up` must have unit length.
  explicit SensorHabits(Double3 usual_up) : top_(usual_up) {}

  /// The mean of the sensors' own up and ahead.
  [[nodiscard]] ViewDirections held() const { return {normalized(top_), ahead_}; }
  /// Whether the world is the frame of one of the sensors, as after tracking. Its axes then say
  /// nothing of gravity.
  [[nodiscard]] bool worldIsSensors() const { return world_is_sensors_; }
  [[nodiscard]] bool areLidars() const { return are_lidars_; }

  /// The normal of the floors and table tops, or nothing if no flat part is likely to be one. It
  /// allows for cameras on their side, and for any sensor upside down.
  [[nodiscard]] std::optional<Double3> normalOfFloors(std::span<const Facet> facets) const;
  /// Whether the sensors faced all sides, and their mean up is far from this direction. That mean
  /// is then no accident of how they were tilted.
  [[nodiscard]] bool speakAgainst(Double3 up) const;

 private:
  /// How well a direction of unit length suits the sensors as up, from 0.
  [[nodiscard]] double likelihoodOf(Double3 up) const;
  [[nodiscard]] double favourOfAxes(Double3 up, double least_cosine) const;
  [[nodiscard]] bool isCeiling(Double3 normal, std::span<const Facet> facets,
                               double all_area) const;

  /// These are means of the sensors' axes, so they are short if the sensors turned them around.
  Double3 top_{};
  Double3 side_{};
  Double3 ahead_{};
  /// The mean and the covariance of the sensors' positions.
  Double3 centre_m_{};
  Mat3<double> spread_m2_{};
  bool world_is_sensors_ = false;
  bool are_lidars_ = false;
  bool were_held_every_way_ = false;
};

/// Up is the normal of the mesh's floors or of one of `bases`, or with none the way that the
/// sensors were held. A base is a flat side that the mesh could stand on, with the normal that is
/// then up. Where the evidence cannot tell up from an axis of the world, it is that axis.
ViewDirections uprightDirections(const Mesh& mesh, const SensorHabits& sensors,
                                 std::span<const Facet> bases = {});
/// The same for a picture of a volume's surface, which takes an axis from farther away.
ViewDirections uprightDirections(const RayScene& scene, const SensorHabits& sensors);

/// The world's axis whose cosine with a direction is over that, or else that direction.
Double3 snappedToAxis(Double3 direction, double least_cosine);

/// The result has unit length. Throws InputError unless the direction is finite and not zero.
Double3 directionOf(const UpAxis& up);

/// The least rotation that takes one direction of unit length to another.
Mat3<double> rotationBetween(Double3 from, Double3 to);

}  // namespace tsdf
