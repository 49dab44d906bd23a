#include "surface/object/isolation.h"

#include <map>
#include <set>

#include "base/stopping.h"
#include "surface/editing/mesh_edits.h"
#include "surface/object/legs.h"
#include "surface/object/object_space.h"
#include "surface/object/orbit.h"
#include "surface/object/plane_fitting.h"
#include "surface/object/view_coverage.h"
#include "volume/mesh/mesh_measures.h"

namespace tsdf {
namespace {

struct IsolationRule {
  static constexpr size_t kMostBackdrops = 6;
  static constexpr size_t kMostSamples = 10000;
  /// A surface that comes this near to a side of the box goes on beyond it.
  static constexpr double kSideVoxels = 2.5;
  /// A backdrop meets the sides along at least this share of the shortest. A leg that the box cuts
  /// off does not.
  static constexpr double kLeastShareOfSide = 0.5;
  /// What fewer of the cameras have in view may belong to the surroundings.
  static constexpr double kAlwaysInViewShare = 0.95;
  /// A sensor bends a floor, which must fit best where it is seen most: around the object. So a
  /// sample's weight falls steeply with the share of cameras that have it in view, but not to 0.
  static constexpr double weightInFit(double share) { return 1e-3 + share * share * share * share; }

  /// A plane that ends within the box is a table, and no seat of a chair, if this share of it may
  /// belong to the surroundings and it is so much wider than the thing on it.
  static constexpr double kLeastSeedShare = 0.15;
  static constexpr double kLeastWidthRatio = 1.5;
  /// That thing also has this share of the centrality that it and the plane had together.
  static constexpr double kLeastCentralityKept = 0.25;
  /// What stands before a backdrop is in the middle of this share of the images.
  static constexpr double kLeastPresence = 0.5;
  /// What a backdrop cuts off behind it has at most this share of that thing's centrality.
  static constexpr double kMostCentralityBehind = 0.15;

  /// A loose piece is part of the object if this share of it is in the object's space.
  static constexpr double kLeastShareWithin = 0.75;
  /// Of any other piece, a leg whose top is in that space is kept, out to so many of its radii.
  static constexpr double kLegRadii = 2;
  /// A piece with under this share of the object's vertices is a crumb.
  static constexpr double kCrumbShare = 0.01;
  /// A piece with under this share is a shard, unless it stands like a leg or comes as near to the
  /// object as the second share of its diagonal.
  static constexpr double kShardShare = 0.05;
  static constexpr double kShardGapShare = 0.03;
  /// A thing that leaves the box is no object if over this share of it is seldom seen, which
  /// is by under the second share of the cameras.
  static constexpr double kMostSeldomSeenShare = 0.25;
  static constexpr double kSeldomInViewShare = 0.5;
};

/// The pieces of a scene that are left by some cuts, and the most central one.
struct Partition {
  std::vector<Backdrop> backdrops;
  /// As pieceByVertex() gives them.
  std::vector<uint32_t> pieces;
  uint32_t subject = kNoPiece;
  /// The summed weights of the central hits on the subject, and the share of cameras that have one.
  double centrality = 0;
  double presence = 0;
  Bounds bounds{};
};

/// Whether a loose piece is wider than it is high, and far from the subject.
bool isShard(const Mesh& piece, const Mesh& subject, const Backdrop& support) {
  Bounds footprint;
  Bounds heights;
  for (const Vertex& vertex : piece.vertices) {
    footprint.take(support.footOf(vertex.position_m));
    heights.take({0, 0, support.heightM(vertex.position_m)});
  }
  if (heights.size().z > length(footprint.size())) return false;
  const double gap_m = IsolationRule::kShardGapShare * length(boundsOf(subject).size());
  const Bounds around = boundsOf(piece).widened(gap_m);
  return std::ranges::none_of(subject.vertices, [&](const Vertex& own) {
    return around.holds(own.position_m) &&
           std::ranges::any_of(piece.vertices, [&](const Vertex& loose) {
             return length(loose.position_m - own.position_m) < gap_m;
           });
  });
}

enum class Part : uint8_t { kSubject, kRest };

class Isolator {
 public:
  Isolator(const Mesh& mesh, const VolumeHeader& header, const Bounds& box)
      : mesh_(mesh),
        voxel_m_(header.settings.voxel_size_m),
        inner_box_(box.widened(-IsolationRule::kSideVoxels * voxel_m_)),
        coverage_(mesh, header.ledger) {}

  /// Cuts planes away until the subject stands free, or no plane is left that could be a backdrop.
  [[nodiscard]] Partition cutBackdrops() const {
    Partition scene = partitionBy({});
    while (scene.subject != kNoPiece && scene.backdrops.size() < IsolationRule::kMostBackdrops) {
      std::optional<Partition> cut = cutFromSubject(scene);
      // Legs that are too thin to show leave an object in the air above its floor.
      if (!cut && scene.backdrops.empty()) cut = cutFromRest(scene);
      if (!cut) break;
      scene = *std::move(cut);
    }
    return scene;
  }

  [[nodiscard]] bool isPartOfSurroundings(const Partition& scene) const {
    const std::vector<PlaneSample> samples = samplesOf(scene, Part::kSubject);
    const auto seldom_seen = std::ranges::count_if(samples, [&](const PlaneSample& sample) {
      return coverage_.shareInView(sample.position_m) < IsolationRule::kSeldomInViewShare;
    });
    return leavesBox(scene.bounds) &&
           static_cast<double>(seldom_seen) >
               IsolationRule::kMostSeldomSeenShare * static_cast<double>(samples.size());
  }

  /// A flag for each vertex, which is set for those of the subject and of its loose parts.
  [[nodiscard]] std::vector<bool> verticesOfObject(const Partition& scene) const {
    const Mesh subject = samplesOfPiece(scene, scene.subject);
    const std::optional<Backdrop> support = nearestBackdrop(scene.backdrops, subject);
    const ObjectSpace space(subject, scene.backdrops, voxel_m_);
    const Bounds around = scene.bounds.widened(length(scene.bounds.size()));
    struct Count {
      double all = 0;
      double within = 0;
    };
    std::map<uint32_t, Count> counts;
    for (size_t i = 0; i < scene.pieces.size(); ++i) {
      throwIfStopped(i);
      if (scene.pieces[i] == kNoPiece) continue;
      const Double3 place_m = mesh_.vertices[i].position_m;
      Count& count = counts[scene.pieces[i]];
      ++count.all;
      if (scene.pieces[i] == scene.subject || (around.holds(place_m) && space.holds(place_m)))
        ++count.within;
    }
    const double whole = counts[scene.subject].all;
    std::set<uint32_t> kept;
    std::map<uint32_t, Strut> legs;
    for (const auto& [piece, count] : counts) {
      if (count.all < IsolationRule::kCrumbShare * whole || count.within == 0) continue;
      if (count.within >= IsolationRule::kLeastShareWithin * count.all) {
        if (count.all >= IsolationRule::kShardShare * whole || !support ||
            !isShard(samplesOfPiece(scene, piece), subject, *support))
          kept.insert(piece);
      } else if (support) {
        const std::optional<Strut> leg =
            legAtTopOf(samplesOfPiece(scene, piece), *support, voxel_m_);
        if (leg && space.holds(leg->top_m)) legs[piece] = *leg;
      }
    }
    std::vector<bool> is_kept(scene.pieces.size());
    for (size_t i = 0; i < is_kept.size(); ++i) is_kept[i] = kept.contains(scene.pieces[i]);
    for (const auto& [piece, leg] : legs) {
      if (standsApart(leg, is_kept)) keepLeg(scene, piece, leg, is_kept);
    }
    return is_kept;
  }

 private:
  /// Whether nothing that is kept comes within half the leg's length of its lower part. What stands
  /// so near to a leg is a second image of it.
  [[nodiscard]] bool standsApart(const Strut& leg, const std::vector<bool>& is_kept) const {
    const Double3 way_m = leg.top_m - leg.bottom_m;
    const Double3 low_m = leg.bottom_m + way_m / 3.0;
    for (size_t i = 0; i < is_kept.size(); ++i) {
      if (is_kept[i] && length(mesh_.vertices[i].position_m - low_m) < length(way_m) / 2)
        return false;
    }
    return true;
  }

  /// Sets the flags of the piece's largest part around the leg. Its other parts would pass for a
  /// foot.
  void keepLeg(const Partition& scene, uint32_t piece, const Strut& leg,
               std::vector<bool>& is_kept) const {
    std::vector<bool> is_near(is_kept.size());
    for (size_t i = 0; i < is_near.size(); ++i) {
      is_near[i] = scene.pieces[i] == piece && leg.distanceFromLineM(mesh_.vertices[i].position_m) <
                                                   IsolationRule::kLegRadii * leg.radius_m;
    }
    const std::vector<uint32_t> parts = pieceByVertex(mesh_, is_near);
    std::vector<uint32_t> sizes(parts.size());
    for (const uint32_t part : parts) {
      if (part != kNoPiece) ++sizes[part];
    }
    const auto largest = static_cast<uint32_t>(std::ranges::max_element(sizes) - sizes.begin());
    for (size_t i = 0; i < parts.size(); ++i) is_kept[i] = is_kept[i] || parts[i] == largest;
  }

  [[nodiscard]] Partition partitionBy(std::vector<Backdrop> backdrops) const {
    std::vector<bool> is_left(mesh_.vertices.size());
    for (size_t i = 0; i < is_left.size(); ++i) {
      is_left[i] = std::ranges::none_of(
          backdrops, [&](const Backdrop& backdrop) { return backdrop.takes(mesh_.vertices[i]); });
    }
    Partition scene{std::move(backdrops), pieceByVertex(mesh_, is_left)};
    chooseSubject(scene);
    for (size_t i = 0; i < is_left.size(); ++i) {
      if (is_left[i] && scene.pieces[i] == scene.subject)
        scene.bounds.take(mesh_.vertices[i].position_m);
    }
    return scene;
  }

  /// Each camera's vote is the root of its weights. A small thing in the middle of all images so
  /// wins over a large one that fills the middle of a few.
  void chooseSubject(Partition& scene) const {
    struct Tally {
      double votes = 0;
      double centrality = 0;
      double cameras = 0;
    };
    std::map<uint32_t, Tally> tallies;
    for (const auto& hits : coverage_.centralHits()) {
      std::map<uint32_t, double> of_camera;
      for (const auto [vertex, weight] : hits) of_camera[scene.pieces[vertex]] += weight;
      of_camera.erase(kNoPiece);
      for (const auto& [piece, weight] : of_camera) {
        Tally& tally = tallies[piece];
        tally = {tally.votes + std::sqrt(weight), tally.centrality + weight, tally.cameras + 1};
      }
    }
    if (tallies.empty()) return;
    const auto& [piece, tally] = *std::ranges::max_element(
        tallies, {}, [](const auto& entry) { return entry.second.votes; });
    scene.subject = piece;
    scene.centrality = tally.centrality;
    scene.presence = tally.cameras / static_cast<double>(coverage_.centralHits().size());
  }

  /// The samples that may belong to the surroundings are seeds.
  [[nodiscard]] std::vector<PlaneSample> samplesOf(const Partition& scene, Part part) const {
    const auto is_wanted = [&](uint32_t piece) {
      return piece != kNoPiece && (piece == scene.subject) == (part == Part::kSubject);
    };
    const size_t stride =
        1 + std::ranges::count_if(scene.pieces, is_wanted) / IsolationRule::kMostSamples;
    std::vector<PlaneSample> samples;
    for (size_t i = 0, passed = 0; i < scene.pieces.size(); ++i) {
      if (!is_wanted(scene.pieces[i]) || passed++ % stride != 0) continue;
      const Vertex& vertex = mesh_.vertices[i];
      const double share = coverage_.shareInView(vertex.position_m);
      samples.push_back(
          {vertex.position_m, vertex.normal.as<double>(), IsolationRule::weightInFit(share),
           share < IsolationRule::kAlwaysInViewShare || !inner_box_.holds(vertex.position_m)});
    }
    return samples;
  }

  [[nodiscard]] Partition cutFurther(const Partition& scene, const Backdrop& plane) const {
    std::vector<Backdrop> backdrops = scene.backdrops;
    backdrops.push_back(plane);
    return partitionBy(std::move(backdrops));
  }

  [[nodiscard]] std::optional<Partition> cutFromSubject(const Partition& scene) const {
    const std::vector<PlaneSample> samples = samplesOf(scene, Part::kSubject);
    for (const Backdrop& plane : findPlanes(samples, voxel_m_)) {
      Partition cut = cutFurther(scene, plane);
      if (cut.presence >= IsolationRule::kLeastPresence &&
          centralityBehind(plane, scene) <= IsolationRule::kMostCentralityBehind * cut.centrality &&
          reachesBeyond(plane, samples, scene, cut))
        return cut;
    }
    return std::nullopt;
  }

  /// Cuts away a plane that the subject does not touch.
  [[nodiscard]] std::optional<Partition> cutFromRest(const Partition& scene) const {
    const std::vector<PlaneSample> subject = samplesOf(scene, Part::kSubject);
    const std::vector<PlaneSample> rest = samplesOf(scene, Part::kRest);
    for (const Backdrop& plane : findPlanes(rest, voxel_m_)) {
      const auto is_in_front = [&](const PlaneSample& sample) {
        return plane.heightM(sample.position_m) > -plane.roughness_m;
      };
      if (!std::ranges::all_of(subject, is_in_front)) continue;
      Partition cut = cutFurther(scene, plane);
      if (cut.subject != kNoPiece && reachesBeyond(plane, rest, scene, cut)) return cut;
    }
    return std::nullopt;
  }

  /// The centrality of the subject's parts behind the plane.
  [[nodiscard]] double centralityBehind(const Backdrop& plane, const Partition& scene) const {
    double sum = 0;
    for (const auto& hits : coverage_.centralHits()) {
      for (const auto [vertex, weight] : hits) {
        if (scene.pieces[vertex] == scene.subject &&
            plane.heightM(mesh_.vertices[vertex].position_m) < -plane.roughness_m)
          sum += weight;
      }
    }
    return sum;
  }

  /// Whether the plane's surface goes on well beyond the thing before it.
  [[nodiscard]] bool reachesBeyond(const Backdrop& plane, std::span<const PlaneSample> samples,
                                   const Partition& scene, const Partition& cut) const {
    Bounds surface;
    Bounds at_sides;
    double on_plane = 0;
    double seeds = 0;
    for (const PlaneSample& sample : samples) {
      if (!liesOn(plane, sample, voxel_m_)) continue;
      surface.take(sample.position_m);
      if (!inner_box_.holds(sample.position_m)) at_sides.take(sample.position_m);
      ++on_plane;
      if (sample.is_seed) ++seeds;
    }
    const double shortest_side_m = std::ranges::min(arrayOf(inner_box_.size()));
    if (!at_sides.empty() &&
        length(at_sides.size()) > IsolationRule::kLeastShareOfSide * shortest_side_m)
      return true;
    return seeds > IsolationRule::kLeastSeedShare * on_plane &&
           length(surface.size()) > IsolationRule::kLeastWidthRatio * length(cut.bounds.size()) &&
           cut.centrality > IsolationRule::kLeastCentralityKept * scene.centrality;
  }

  [[nodiscard]] bool leavesBox(const Bounds& bounds) const {
    return !inner_box_.holds(bounds.min_m) || !inner_box_.holds(bounds.max_m);
  }

  /// The result has vertices only.
  [[nodiscard]] Mesh samplesOfPiece(const Partition& scene, uint32_t piece) const {
    const size_t stride = 1 + std::ranges::count(scene.pieces, piece) / IsolationRule::kMostSamples;
    Mesh samples;
    for (size_t i = 0, passed = 0; i < scene.pieces.size(); ++i) {
      if (scene.pieces[i] == piece && passed++ % stride == 0)
        samples.vertices.push_back(mesh_.vertices[i]);
    }
    return samples;
  }

  const Mesh& mesh_;
  double voxel_m_;
  Bounds inner_box_;
  ViewCoverage coverage_;
};

[[noreturn]] void refuse(const Message& cause) {
  throw InputError(
      Message("no object was found: ", cause,
              ". Put a box around the object with {region}, or take the whole scene with "
              "{preset model}."));
}

void cropTo(const Bounds& box, Mesh& mesh) {
  std::vector<bool> is_inside(mesh.vertices.size());
  for (size_t i = 0; i < is_inside.size(); ++i)
    is_inside[i] = box.holds(mesh.vertices[i].position_m);
  keepVertices(mesh, is_inside);
}

}  // namespace

SearchSpace::SearchSpace(const std::optional<Bounds>& given,
                         std::span<const Pose> world_from_cameras)
    : box(given.value_or(Bounds())), is_given(given.has_value()) {
  if (is_given) return;
  const std::optional<Orbit> orbit = findOrbit(world_from_cameras);
  if (!orbit) refuse("the cameras do not circle one thing and keep it in view");
  box = orbit->space;
}

std::vector<Backdrop> isolateObject(Mesh& mesh, const VolumeHeader& header,
                                    const SearchSpace& space) {
  cropTo(space.box, mesh);
  const Isolator isolator(mesh, header, space.box);
  const Partition scene = isolator.cutBackdrops();
  if (scene.subject == kNoPiece) refuse("there is no surface in the middle of the images");
  if (!space.is_given && isolator.isPartOfSurroundings(scene))
    refuse("what the cameras face does not stand apart from its surroundings");
  keepVertices(mesh, isolator.verticesOfObject(scene));
  return scene.backdrops;
}

}  // namespace tsdf
