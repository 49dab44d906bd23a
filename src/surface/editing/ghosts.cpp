#include "surface/editing/ghosts.h"

#include <numbers>

#include "base/parallel.h"
#include "base/percentile.h"
#include "base/stopping.h"
#include "surface/editing/mesh_edits.h"
#include "volume/mesh/triangle.h"

namespace tsdf {
namespace {

struct GhostRule {
  /// The frames that vote are spread over the recording, and read a few at a time.
  static constexpr size_t kMostFrames = 200;
  static constexpr size_t kFramesAtATime = 4;
  /// A ray is clear if all readings within so many cells of 0.6 degrees lie behind the vertex. An
  /// error of the pose then makes no ghost of an outline or a thin thing.
  static constexpr double kCellsPerFocalLength = 100;
  static constexpr int kClearCells = 2;
  /// A reading is of another surface if it differs by the sum of these.
  static constexpr double kApartVoxels = 1.5;
  static constexpr double kApartSigmas = 3;
  /// Sensors often miss a thin thing, so a hit counts so many times if the readings that are so
  /// many cells to both sides lie behind it, along a row, a column or a diagonal.
  static constexpr int kThinHitVotes = 10;
  static constexpr int kThinCells = 4;
  /// One clear ray may be a fault of its frame.
  static constexpr int kLeastClearRays = 2;
  /// Where a ghost touches the floor, no ray is clear. So a whole patch that rays pass goes, if
  /// they are clear at this share of its vertices.
  static constexpr double kLeastClearShare = 0.4;
  /// Windows, mirrors and far readings leave shreds. A shred is a loose piece with under this share
  /// of the vertices, most of which at most so many frames saw.
  static constexpr double kShredShare = 0.01;
  static constexpr int kMostShredSightings = 2;
  /// A typical vertex was also seen over so many times as often, which spares a sparse recording.
  static constexpr int kTypicalSightingsRatio = 2;
};

/// The frames' votes on one vertex.
struct Votes {
  /// The votes of the frames whose reading lies on it, and the number of those frames.
  uint16_t hits = 0;
  uint8_t sightings = 0;
  /// The frames whose reading lies behind it.
  uint8_t passes = 0;
  /// The passes with nothing as near around them.
  uint8_t clear_passes = 0;

  [[nodiscard]] bool isSuspect() const { return passes > hits; }
  [[nodiscard]] bool isGhost() const {
    return clear_passes > hits && clear_passes >= GhostRule::kLeastClearRays;
  }
};
static_assert(GhostRule::kMostFrames <= UINT8_MAX);

double cellPixelsOf(const DepthFrame& frame) {
  return std::clamp<double>(std::fabs(frame.intrinsics.fx) / GhostRule::kCellsPerFocalLength, 1,
                            frame.width);
}

class VotingImage {
 public:
  /// The frame's pixels must outlive it.
  VotingImage(const DepthFrame& frame, double voxel_size_m, double noise_m)
      : frame_(frame),
        readings_(readingsOf(frame)),
        camera_from_world_(frame.world_from_camera.inverse()),
        voxel_m_(voxel_size_m),
        noise_m_(noise_m),
        cell_pixels_(static_cast<int>(cellPixelsOf(frame))),
        columns_(frame.width / cell_pixels_ + 1),
        rows_(frame.height / cell_pixels_ + 1),
        nearest_m_(static_cast<size_t>(columns_) * rows_, INFINITY) {
    for (int pixel = 0; pixel < frame.width * frame.height; ++pixel) {
      const auto [column, row] = cellOf(pixel);
      float& nearest_m = nearest_m_[row * columns_ + column];
      if (const float depth_m = depthM(pixel); depth_m > 0)
        nearest_m = std::min(nearest_m, depth_m);
    }
  }

  void voteOn(Double3 place_m, Votes& votes) const {
    const Double3 point_m = camera_from_world_ * place_m;
    const int pixel = pixelToward(point_m, frame_);
    const double depth_m = pixel >= 0 ? depthM(pixel) : 0;
    if (depth_m == 0) return;
    const double apart_m = GhostRule::kApartVoxels * voxel_m_ +
                           GhostRule::kApartSigmas * noise_m_ * point_m.z * point_m.z;
    if (depth_m > point_m.z + apart_m) {
      ++votes.passes;
      if (nearestAroundM(pixel) > point_m.z + apart_m) ++votes.clear_passes;
    } else if (depth_m > point_m.z - apart_m) {
      ++votes.sightings;
      votes.hits += isThinAt(pixel, point_m.z + apart_m) ? GhostRule::kThinHitVotes : 1;
    }
  }

 private:
  /// Returns 0 for no reading.
  [[nodiscard]] float depthM(int pixel) const {
    const float raw = rawAt(readings_, pixel);
    return isReading(readings_, raw) ? static_cast<float>(raw / frame_.units_per_m) : 0;
  }

  [[nodiscard]] std::pair<int, int> cellOf(int pixel) const {
    return {pixel % frame_.width / cell_pixels_, pixel / frame_.width / cell_pixels_};
  }

  [[nodiscard]] bool isThinAt(int pixel, double behind_m) const {
    // The width of a cell is not rounded here, which would halve the reach in a small image.
    const double reach = GhostRule::kThinCells * cellPixelsOf(frame_);
    const auto straight = static_cast<int>(reach);
    const auto slanted = static_cast<int>(reach / std::numbers::sqrt2);
    const auto is_behind = [&](int right, int down) {
      const int column = pixel % frame_.width + right;
      const int row = pixel / frame_.width + down;
      return column >= 0 && column < frame_.width && row >= 0 && row < frame_.height &&
             depthM(row * frame_.width + column) > behind_m;
    };
    const auto is_thin_along = [&](int right, int down) {
      return is_behind(right, down) && is_behind(-right, -down);
    };
    // A diagonal also cuts across the corner of a wide thing, but only a bar goes on both ways.
    const auto is_bar_along = [&](int right, int down) {
      return is_thin_along(down, -right) && !is_behind(right, down) && !is_behind(-right, -down);
    };
    return is_thin_along(straight, 0) || is_thin_along(0, straight) ||
           is_bar_along(slanted, slanted) || is_bar_along(slanted, -slanted);
  }

  [[nodiscard]] float nearestAroundM(int pixel) const {
    constexpr int kReach = GhostRule::kClearCells;
    const auto [column, row] = cellOf(pixel);
    float nearest_m = INFINITY;
    for (int y = std::max(row - kReach, 0); y <= std::min(row + kReach, rows_ - 1); ++y) {
      for (int x = std::max(column - kReach, 0); x <= std::min(column + kReach, columns_ - 1); ++x)
        nearest_m = std::min(nearest_m, nearest_m_[y * columns_ + x]);
    }
    return nearest_m;
  }

  DepthFrame frame_;
  DepthView readings_;
  Pose camera_from_world_;
  double voxel_m_;
  double noise_m_;
  int cell_pixels_;
  int columns_;
  int rows_;
  /// The nearest reading of each cell.
  std::vector<float> nearest_m_;
};

/// The noise at 1 m is taken from the volume, since frames that are read again do not know theirs.
double greatestNoiseM(const VolumeHeader& header) {
  double most_m = 0;
  for (const auto& [frame, entry] : header.ledger) most_m = std::max(most_m, frame.noise_m);
  return most_m > 0 ? most_m : defaultNoiseM(header.settings.voxel_size_m);
}

std::vector<Votes> countVotes(const Mesh& mesh, const DepthSource& frames,
                              const VolumeHeader& header, const Observer& observer) {
  const double voxel_size_m = header.settings.voxel_size_m;
  const double noise_m = greatestNoiseM(header);
  const size_t count = std::min(frames.count, GhostRule::kMostFrames);
  const Counter done = observer.count("looking for ghosts", count);
  std::vector<Votes> votes(mesh.vertices.size());
  std::vector<LoadedFrame> loaded(GhostRule::kFramesAtATime);
  for (size_t first = 0; first < count; first += loaded.size()) {
    std::vector<std::optional<VotingImage>> images(std::min(loaded.size(), count - first));
    parallelForWithOrderedErrors(images.size(), [&](size_t i) {
      if (frames.read((first + i) * frames.count / count, loaded[i]))
        images[i].emplace(loaded[i].frame, voxel_size_m, noise_m);
    });
    parallelFor(votes.size(), 4096, [&](size_t i) {
      for (const std::optional<VotingImage>& image : images) {
        if (image) image->voteOn(mesh.vertices[i].position_m, votes[i]);
      }
    });
    done(images.size());
  }
  return votes;
}

double areaM2Of(const Mesh& mesh) {
  double twice_m2 = 0;
  for (const Triangle& triangle : mesh.triangles) twice_m2 += length(facingOf(mesh, triangle));
  return twice_m2 / 2;
}

/// A flag for each vertex, which is clear in the patches that the frames saw through.
std::vector<bool> verticesOutsideGhosts(const Mesh& mesh, std::span<const Votes> votes) {
  std::vector<bool> is_suspect(votes.size());
  for (size_t i = 0; i < votes.size(); ++i) is_suspect[i] = votes[i].isSuspect();
  const std::vector<uint32_t> patches = pieceByVertex(mesh, is_suspect);

  std::vector<float> surplus_clear(patches.size());
  for (size_t i = 0; i < patches.size(); ++i) {
    if (patches[i] == kNoPiece) continue;
    surplus_clear[patches[i]] +=
        static_cast<float>((votes[i].isGhost() ? 1 : 0) - GhostRule::kLeastClearShare);
  }
  std::vector<bool> is_real(patches.size());
  for (size_t i = 0; i < patches.size(); ++i)
    is_real[i] = patches[i] == kNoPiece || surplus_clear[patches[i]] <= 0;
  return is_real;
}

/// Clears the flags of the shreds among the pieces that the flags leave.
void leaveOutShreds(const Mesh& mesh, std::span<const Votes> votes, std::vector<bool>& is_real) {
  std::vector<uint8_t> sightings(votes.size());
  std::ranges::transform(votes, sightings.begin(), &Votes::sightings);
  const int typical = medianOf(std::move(sightings));

  const std::vector<uint32_t> pieces = pieceByVertex(mesh, is_real);
  std::vector<uint32_t> sizes(pieces.size());
  std::vector<uint32_t> seldom_seen(pieces.size());
  for (size_t i = 0; i < pieces.size(); ++i) {
    if (pieces[i] == kNoPiece) continue;
    ++sizes[pieces[i]];
    if (votes[i].sightings <= GhostRule::kMostShredSightings &&
        GhostRule::kTypicalSightingsRatio * std::max<int>(votes[i].sightings, 1) < typical)
      ++seldom_seen[pieces[i]];
  }
  const double greatest_size = GhostRule::kShredShare * static_cast<double>(pieces.size());
  for (size_t i = 0; i < pieces.size(); ++i) {
    if (is_real[i] && sizes[pieces[i]] < greatest_size &&
        seldom_seen[pieces[i]] > sizes[pieces[i]] / 2)
      is_real[i] = false;
  }
}

}  // namespace

double dropGhosts(Mesh& mesh, const DepthSource& frames, const VolumeHeader& header,
                  const Observer& observer) {
  const std::vector<Votes> votes = countVotes(mesh, frames, header, observer);
  std::vector<bool> is_real = verticesOutsideGhosts(mesh, votes);
  // Clouds do not vote, so what only they saw would count as unseen.
  if (!header.hasScans()) leaveOutShreds(mesh, votes, is_real);
  const double before_m2 = areaM2Of(mesh);
  keepVertices(mesh, is_real);
  return before_m2 - areaM2Of(mesh);
}

}  // namespace tsdf
