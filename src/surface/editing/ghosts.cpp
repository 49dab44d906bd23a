#include "surface/editing/ghosts.h"

#include <numbers>

#include "base/parallel.h"
#include "base/percentile.h"
#include "base/prefetch.h"
#include "base/stopping.h"
#include "surface/editing/mesh_edits.h"
#include "volume/blocks/summary.h"
#include "volume/cpu/wide_vectors.h"
#include "volume/raycast/rasterizer.h"

namespace tsdf {
namespace {

struct GhostRule {
  /// The frames that vote are spread over the recording.
  static constexpr size_t kMostFrames = 200;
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

/// What one frame says of a vertex.
enum class Vote : uint8_t { kNone, kHit, kThinHit, kPass, kClearPass };

/// The frames' votes on one vertex.
struct Votes {
  /// The votes of the frames whose reading lies on it, and the number of those frames.
  uint16_t hits = 0;
  uint8_t sightings = 0;
  /// The frames whose reading lies behind it.
  uint8_t passes = 0;
  /// The passes with nothing as near around them.
  uint8_t clear_passes = 0;

  void add(Vote vote) {
    const bool is_hit = vote == Vote::kHit || vote == Vote::kThinHit;
    hits += vote == Vote::kThinHit ? GhostRule::kThinHitVotes : static_cast<int>(is_hit);
    sightings += is_hit ? 1 : 0;
    passes += vote == Vote::kPass || vote == Vote::kClearPass ? 1 : 0;
    clear_passes += vote == Vote::kClearPass ? 1 : 0;
  }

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

/// Vertices that follow one another lie together, so whole runs of them are out of view.
constexpr size_t kRunVertices = 64;

/// A value for each vertex of a run. Loops over a run have no branches, so that they vectorise.
template <typename T>
using OfRun = std::array<T, kRunVertices>;

/// Compares vertices with a depth image. All its lengths are in the image's own units.
class VotingImage {
 public:
  /// The frame's pixels must outlive it.
  VotingImage(const DepthFrame& frame, double voxel_size_m, double noise_m)
      : frame_(frame),
        readings_(readingsOf(frame)),
        frustum_({frame.width, frame.height, frame.intrinsics, frame.world_from_camera}),
        least_apart_(GhostRule::kApartVoxels * voxel_size_m * frame.units_per_m),
        apart_per_square_(GhostRule::kApartSigmas * noise_m / frame.units_per_m),
        // The width of a cell is not rounded here, which would halve the reach in a small image.
        straight_(static_cast<int>(GhostRule::kThinCells * cellPixelsOf(frame))),
        slanted_(
            static_cast<int>(GhostRule::kThinCells * cellPixelsOf(frame) / std::numbers::sqrt2)),
        cell_pixels_(static_cast<int>(cellPixelsOf(frame))),
        columns_(frame.width / cell_pixels_ + 1),
        rows_(frame.height / cell_pixels_ + 1),
        nearest_(static_cast<size_t>(columns_) * rows_, INFINITY) {
    for (int cell_row = 0; cell_row < rows_; ++cell_row) findNearestIn(cell_row);
  }

  [[nodiscard]] bool mayShow(const Ball& ball) const { return frustum_.meets(ball); }

  [[nodiscard]] OfRun<Vote> votesOn(const OfRun<Double3>& places_m) const {
    const Places places = placesOf(places_m);
    const OfRun<float> readings = readingsBeside(places, 0, 0);
    const OfRun<int32_t> is_thin = flagThinThings(places);
    OfRun<Vote> votes;
    for (size_t i = 0; i < kRunVertices; ++i) {
      const Vote hit = is_thin[i] != 0 ? Vote::kThinHit : Vote::kHit;
      const Vote shown = readings[i] > places.behind[i] ? Vote::kPass : hit;
      votes[i] = readings[i] > places.before[i] ? shown : Vote::kNone;
    }
    for (size_t i = 0; i < kRunVertices; ++i) {
      if (votes[i] == Vote::kPass &&
          nearestAround(places.columns[i], places.rows[i]) > places.behind[i])
        votes[i] = Vote::kClearPass;
    }
    return votes;
  }

 private:
  /// The pixels of a run's vertices, and the depths between which a reading lies on them.
  struct Places {
    OfRun<int32_t> columns{};
    OfRun<int32_t> rows{};
    /// This is infinite for a vertex that is out of view.
    OfRun<double> before{};
    OfRun<float> behind{};
  };

  [[nodiscard]] Places placesOf(const OfRun<Double3>& places_m) const {
    Places places;
    for (size_t i = 0; i < kRunVertices; ++i) {
      const Double3 seen = frustum_.project(places_m[i]);
      const double per_z = 1 / seen.z;
      const double u = seen.x * per_z + 0.5;
      const double v = seen.y * per_z + 0.5;
      const bool is_inside = allOf(seen.z > 0, u >= 0, u < frame_.width, v >= 0, v < frame_.height);
      const double depth = seen.z * frame_.units_per_m;
      const double apart = least_apart_ + apart_per_square_ * depth * depth;
      places.columns[i] = static_cast<int32_t>(is_inside ? u : 0);
      places.rows[i] = static_cast<int32_t>(is_inside ? v : 0);
      places.before[i] = is_inside ? depth - apart : INFINITY;
      places.behind[i] = static_cast<float>(depth + apart);
    }
    return places;
  }

  /// The readings at that step from the pixels. Where there is none, it is minus infinity.
  [[nodiscard]] OfRun<float> readingsBeside(const Places& places, int right, int down) const {
    OfRun<int32_t> is_inside;
    OfRun<uint32_t> pixels;
    for (size_t i = 0; i < kRunVertices; ++i) {
      const int column = places.columns[i] + right;
      const int row = places.rows[i] + down;
      is_inside[i] =
          allOf(column >= 0, column < frame_.width, row >= 0, row < frame_.height) ? 1 : 0;
      pixels[i] = (row * frame_.width + column) * is_inside[i];
    }
    OfRun<float> raws =
        frame_.type == DepthType::kUint16 ? rawsAt<uint16_t>(pixels) : rawsAt<float>(pixels);
    for (size_t i = 0; i < kRunVertices; ++i)
      raws[i] = allOf(is_inside[i] != 0, isReading(readings_, raws[i])) ? raws[i] : -INFINITY;
    return raws;
  }

  template <typename Stored>
  [[nodiscard]] OfRun<float> rawsAt(const OfRun<uint32_t>& pixels) const {
    OfRun<Stored> stored;
#pragma GCC unroll 8
    for (size_t i = 0; i < kRunVertices; ++i)
      stored[i] = static_cast<const Stored*>(frame_.depth)[pixels[i]];
    OfRun<float> raws;
    std::ranges::copy(stored, raws.begin());
    return raws;
  }

  /// Taking the least of each column first lets the loop over the pixels vectorise. A value beyond
  /// the range is never the least of a cell that has a reading.
  void findNearestIn(int cell_row) {
    std::vector<float> of_columns(static_cast<size_t>(columns_) * cell_pixels_, INFINITY);
    const DepthView readings = readings_;
    const int end = std::min((cell_row + 1) * cell_pixels_, frame_.height);
    for (int row = cell_row * cell_pixels_; row < end; ++row) {
      for (int column = 0; column < readings.width; ++column) {
        const float raw = rawAt(readings, row * readings.width + column);
        of_columns[column] = lesser(of_columns[column], raw >= readings.min_raw ? raw : INFINITY);
      }
    }
    for (int cell = 0; cell < columns_; ++cell) {
      nearest_[cell_row * columns_ + cell] =
          std::ranges::min(std::span(&of_columns[cell * cell_pixels_], cell_pixels_));
    }
  }

  /// For each vertex, how many of the readings at that step and the opposite one lie behind it.
  [[nodiscard]] OfRun<int32_t> countSidesBehind(const Places& places, int right, int down) const {
    OfRun<int32_t> sides{};
    for (const int way : {1, -1}) {
      const OfRun<float> readings = readingsBeside(places, way * right, way * down);
      for (size_t i = 0; i < kRunVertices; ++i) sides[i] += readings[i] > places.behind[i] ? 1 : 0;
    }
    return sides;
  }

  [[nodiscard]] OfRun<int32_t> flagThinThings(const Places& places) const {
    const OfRun<int32_t> in_row = countSidesBehind(places, straight_, 0);
    const OfRun<int32_t> in_column = countSidesBehind(places, 0, straight_);
    const OfRun<int32_t> falling = countSidesBehind(places, slanted_, slanted_);
    const OfRun<int32_t> rising = countSidesBehind(places, slanted_, -slanted_);
    OfRun<int32_t> is_thin;
    for (size_t i = 0; i < kRunVertices; ++i) {
      // A diagonal also cuts across the corner of a wide thing, but only a bar goes on both ways.
      const int across_bar = std::abs(falling[i] - rising[i]);
      is_thin[i] = greater(greater(in_row[i], in_column[i]), across_bar) == 2 ? 1 : 0;
    }
    return is_thin;
  }

  [[nodiscard]] float nearestAround(int pixel_column, int pixel_row) const {
    constexpr int kReach = GhostRule::kClearCells;
    const int column = pixel_column / cell_pixels_;
    const int row = pixel_row / cell_pixels_;
    float nearest = INFINITY;
    for (int y = std::max(row - kReach, 0); y <= std::min(row + kReach, rows_ - 1); ++y) {
      for (int x = std::max(column - kReach, 0); x <= std::min(column + kReach, columns_ - 1); ++x)
        nearest = std::min(nearest, nearest_[y * columns_ + x]);
    }
    return nearest;
  }

  DepthFrame frame_;
  DepthView readings_;
  ViewFrustum frustum_;
  double least_apart_;
  double apart_per_square_;
  /// The steps in pixels to the sides of a thin thing, along a row and along a diagonal.
  int straight_;
  int slanted_;
  int cell_pixels_;
  int columns_;
  int rows_;
  /// The nearest reading of each cell.
  std::vector<float> nearest_;
};

/// The noise at 1 m is taken from the volume, since frames that are read again do not know theirs.
double greatestNoiseM(const VolumeHeader& header) {
  double most_m = 0;
  for (const auto& [frame, entry] : header.ledger) most_m = std::max(most_m, frame.noise_m);
  return most_m > 0 ? most_m : defaultNoiseM(header.settings.voxel_size_m);
}

std::span<const Vertex> runOf(const Mesh& mesh, size_t run) {
  const std::span rest = std::span(mesh.vertices).subspan(run * kRunVertices);
  return rest.first(std::min(rest.size(), kRunVertices));
}

std::vector<Ball> ballsAroundRuns(const Mesh& mesh) {
  std::vector<Ball> balls(divideRoundingUp(mesh.vertices.size(), kRunVertices));
  parallelFor(balls.size(), 256, [&](size_t run) {
    Bounds bounds;
    for (const Vertex& vertex : runOf(mesh, run)) bounds.take(vertex.position_m);
    balls[run] = {bounds.centre(), length(bounds.size()) / 2};
  });
  return balls;
}

/// One frame's votes. The thread that decodes the frame casts them, while it is in its cache.
struct Ballot {
  LoadedFrame loaded;
  /// Only the runs that the frame may show have votes.
  std::vector<bool> has_run;
  Array<OfRun<Vote>> votes;

  void fill(const VotingImage& image, const Mesh& mesh, std::span<const Ball> runs) {
    votes.resize(runs.size());
    for (size_t run = 0; run < runs.size(); ++run) {
      if (!image.mayShow(runs[run])) continue;
      has_run[run] = true;
      OfRun<Double3> places_m{};
      std::ranges::transform(runOf(mesh, run), places_m.begin(), &Vertex::position_m);
      if (run + 1 < runs.size()) prefetchAll(runOf(mesh, run + 1));
      votes[run] = image.votesOn(places_m);
    }
  }
};

/// Beyond a few, the ballots take at most one and a half times the memory of the mesh.
size_t ballotsAtATime(const Mesh& mesh, const VolumeHeader& header) {
  constexpr size_t kFewest = 4;
  size_t frame_bytes = 1;
  for (const auto& [frame, entry] : header.ledger) {
    // A pixel may have a confidence too.
    const size_t pixel_bytes = frame.kind == FrameKind::kUint16Depth ? 3 : 5;
    frame_bytes = std::max(frame_bytes, pixel_bytes * frame.width * frame.height);
  }
  const size_t fitting = 3 * meshBytes(mesh.vertices.size(), mesh.triangles.size()) / 2 /
                         (frame_bytes + mesh.vertices.size() * sizeof(Vote));
  return std::max(kFewest, std::min<size_t>(fitting, size_t{2} * threadCount()));
}

std::vector<Votes> countVotes(const Mesh& mesh, const DepthSource& frames,
                              const VolumeHeader& header, const Observer& observer) {
  const double voxel_size_m = header.settings.voxel_size_m;
  const double noise_m = greatestNoiseM(header);
  const size_t count = std::min(frames.count, GhostRule::kMostFrames);
  const Counter done = observer.count("looking for ghosts", count);
  const std::vector<Ball> runs = ballsAroundRuns(mesh);
  std::vector<Votes> votes(mesh.vertices.size());
  std::vector<Ballot> ballots(ballotsAtATime(mesh, header));
  for (size_t first = 0; first < count; first += ballots.size()) {
    const std::span batch(ballots.data(), std::min(ballots.size(), count - first));
    parallelForWithOrderedErrors(batch.size(), [&](size_t i) {
      Ballot& ballot = batch[i];
      ballot.has_run.assign(runs.size(), false);
      if (!frames.read((first + i) * frames.count / count, ballot.loaded)) return;
      withWideVectors([&] {
        ballot.fill(VotingImage(ballot.loaded.frame, voxel_size_m, noise_m), mesh, runs);
      });
    });
    parallelFor(runs.size(), 64, [&](size_t run) {
      const size_t vertices = runOf(mesh, run).size();
      for (const Ballot& ballot : batch) {
        if (!ballot.has_run[run]) continue;
        for (size_t i = 0; i < vertices; ++i)
          votes[run * kRunVertices + i].add(ballot.votes[run][i]);
      }
    });
    done(batch.size());
  }
  return votes;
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

  std::vector<bool> is_seldom_seen(votes.size());
  for (size_t i = 0; i < votes.size(); ++i) {
    is_seldom_seen[i] =
        votes[i].sightings <= GhostRule::kMostShredSightings &&
        GhostRule::kTypicalSightingsRatio * std::max<int>(votes[i].sightings, 1) < typical;
  }
  leaveOutWeakPieces(pieceByVertex(mesh, is_real), is_seldom_seen, GhostRule::kShredShare, is_real);
}

}  // namespace

void dropGhosts(Mesh& mesh, const DepthSource& frames, const VolumeHeader& header,
                const Observer& observer) {
  const std::vector<Votes> votes = countVotes(mesh, frames, header, observer);
  std::vector<bool> is_real = verticesOutsideGhosts(mesh, votes);
  // Clouds do not vote, so what only they saw would count as unseen.
  if (!header.hasScans()) leaveOutShreds(mesh, votes, is_real);
  keepVertices(mesh, is_real);
}

}  // namespace tsdf
