#include "volume/mesh/mesher.h"

#include <array>
#include <optional>

#include "volume/frames/observations.h"
#include "volume/mesh/held_blocks.h"

namespace tsdf {
namespace {

/// A window past both limits is no quicker, since only three of its layers are worked on twice.
constexpr size_t kAmpleWindowBytes = size_t{128} << 20;
constexpr int64_t kAmpleWindowLayers = 16;

size_t bytesToMesh(const HeldBlocks& held) {
  return held.bytes() + held.blocks().size() * kMeshWorkBytesPerBlock;
}

/// How far a mesh has got: the layers before `x` are done.
struct MeshingProgress {
  int64_t x = Row::kBefore;
  uint64_t vertices = 0;
};

/// Slides a window of whole layers along x. If that outgrows the limit, it says where it stopped.
std::optional<MeshingProgress> meshByLayers(BlockStream& stream, const MeshRule& rule,
                                            const MeshLimits& limits, const MeshTaker& take) {
  HeldBlocks held;
  MeshingProgress done;
  for (bool more = true; more;) {
    more = held.extend(stream);
    if (held.blocks().empty()) continue;
    const int64_t last_x = held.blocks().back().key.x;
    const bool is_full = bytesToMesh(held) >= limits.window_bytes;
    const bool is_ample = bytesToMesh(held) >= kAmpleWindowBytes &&
                          last_x - held.blocks().front().key.x >= kAmpleWindowLayers;
    if (more && !is_full && !is_ample) continue;
    // The last layer may not be whole yet, and the two before it are needed as neighbours.
    const int64_t end_x = last_x + (more ? -2 : 1);
    const size_t first = held.firstAt({done.x});
    const size_t end = held.firstAt({end_x});
    if (end <= first && is_full) return done;
    if (end <= first) continue;
    const size_t end_of_next = held.firstAt({end_x + 1});
    MeshWindow window(held.blocks(), first, end_of_next, rule);
    done = {end_x, window.number(first, end, done.vertices)};
    window.number(end, end_of_next, done.vertices);
    window.write(first, end, limits.part_bytes, take);
    held.dropBefore({end_x - 1});
  }
  return std::nullopt;
}

/// Meshes one layer at a time, in strips of rows. Each of the four layers that this needs, from the
/// one before to the second after, has a stream of its own.
class StripMesher {
 public:
  StripMesher(const BlockSource& blocks, const MeshRule& rule, const MeshLimits& limits)
      : rule_(rule), limits_(limits) {
    for (Lane& lane : lanes_) lane.stream = blocks();
  }

  void run(MeshingProgress done, const MeshTaker& take) {
    // Triangles name vertices of the next layer, which can be numbered only once this layer's are
    // counted. So each sweep also counts the next layer, and the first does nothing else.
    for (int64_t x = done.x; const auto start = lanes_[2].firstFrom({x});) {
      x = start->x;
      uint64_t layer_vertices = sweep(x - 1, done.vertices, done.vertices, nullptr);
      for (; lanes_[1].firstFrom({x}).value_or(Row{}).x == x; ++x) {
        const uint64_t next_first = done.vertices + layer_vertices;
        layer_vertices = sweep(x, done.vertices, next_first, &take);
        done.vertices = next_first;
      }
    }
  }

 private:
  struct Lane {
    std::unique_ptr<BlockStream> stream;
    HeldBlocks held;
    bool ended = false;

    bool extend() { return !ended && !(ended = !held.extend(*stream)); }

    /// Drops what is before `row`, and says where the rest starts.
    std::optional<Row> firstFrom(Row row) {
      do {
        held.dropBefore(row);
      } while (held.blocks().empty() && extend());
      if (held.blocks().empty()) return std::nullopt;
      return Row::of(held.blocks().front());
    }

    /// The first row of layer `x` that is not known to be whole.
    [[nodiscard]] int64_t endOfWholeRows(int64_t x) const {
      const bool layer_is_whole = ended || held.blocks().back().key.x > x;
      return layer_is_whole ? Row::kAfter : held.blocks().back().key.y;
    }
  };

  /// Gives layer x to `take`, if there is one. Returns the count of the next layer's vertices.
  uint64_t sweep(int64_t x, uint64_t vertex, uint64_t next_first, const MeshTaker* take) {
    uint64_t next_vertex = next_first;
    for (int64_t y = Row::kBefore, end_y = 0; y < Row::kAfter - 2; y = end_y) {
      end_y = fillLanes(x, y);
      // Each lane's marks are its start in the window, the strip's start and end, and its own end.
      std::array<std::array<size_t, 4>, 4> marks{};
      std::vector<BlockView> blocks;
      for (int i = 0; i < 4; ++i) {
        const HeldBlocks& held = lanes_[i].held;
        const auto at = [&](int64_t row) { return held.firstAt({x + i - 1, row}); };
        marks[i] = {blocks.size(), blocks.size() + at(y), blocks.size() + at(end_y),
                    blocks.size() + at(end_y + 2)};
        const auto rows = held.blocks().first(at(end_y + 2));
        blocks.insert(blocks.end(), rows.begin(), rows.end());
      }
      MeshWindow window(blocks, marks[1][1], marks[2][3], rule_);
      next_vertex = window.number(marks[2][1], marks[2][2], next_vertex);
      if (take == nullptr) continue;
      window.number(marks[2][2], marks[2][3], next_vertex);
      vertex = window.number(marks[1][1], marks[1][2], vertex);
      window.number(marks[1][2], marks[1][3], vertex);
      window.write(marks[1][1], marks[1][2], limits_.part_bytes, *take);
    }
    return next_vertex - next_first;
  }

  /// Reads on for the strip from row `y`, and returns the row where it ends.
  int64_t fillLanes(int64_t x, int64_t y) {
    int64_t end_y = Row::kAfter - 2;
    for (int i = 0; i < 4; ++i) {
      Lane& lane = lanes_[i];
      lane.firstFrom({x + i - 1, y - 1});
      const auto lane_end = [&] { return lane.endOfWholeRows(x + i - 1) - 2; };
      while (lane_end() < end_y &&
             (lane_end() <= y || bytesToMesh(lane.held) < limits_.window_bytes / 16))
        lane.extend();
      end_y = std::min(end_y, lane_end());
    }
    return end_y;
  }

  MeshRule rule_;
  MeshLimits limits_;
  std::array<Lane, 4> lanes_;
};

}  // namespace

MeshRule meshRule(const VolumeSettings& settings, double min_weight) {
  return {settings.voxel_size_m, leastWeightFor(min_weight, {settings, false, {}})};
}

MeshRule surfaceRule(const VolumeHeader& header, double min_weight, Crumbs crumbs) {
  // True distances change by at most a voxel from one to the next.
  constexpr double kLipVoxels = 2.5;
  const VolumeSettings& settings = header.settings;
  MeshRule rule{settings.voxel_size_m, leastWeightFor(min_weight, header)};
  if (!header.isBySensor()) return rule;
  // A scan's distances may be along its rays, which are steep on the ground.
  if (!header.hasScans()) {
    rule.lip_step =
        static_cast<float>(kLipVoxels * kMaxSample * settings.voxel_size_m / settings.truncation_m);
  }
  // A far or thin thing gets a small part of an observation from each depth image.
  if (crumbs == Crumbs::kDrop) rule.firm_weight = kFullWeight / (header.hasScans() ? 2 : 16);
  return rule;
}

void meshInParts(const BlockSource& blocks, const MeshRule& rule, const MeshLimits& limits,
                 const MeshTaker& take) {
  const std::optional<MeshingProgress> stopped = meshByLayers(*blocks(), rule, limits, take);
  if (!stopped) return;
  platform::trimHeap();
  StripMesher(blocks, rule, limits).run(*stopped, take);
}

void appendPart(Mesh& mesh, Mesh part) {
  if (mesh.vertices.capacity() + mesh.triangles.capacity() == 0) {
    mesh = std::move(part);
    return;
  }
  mesh.vertices.insert(mesh.vertices.end(), part.vertices.begin(), part.vertices.end());
  mesh.triangles.insert(mesh.triangles.end(), part.triangles.begin(), part.triangles.end());
}

Mesh extractMesh(BlockStream& blocks, const MeshRule& rule) {
  Mesh mesh;
  meshByLayers(blocks, rule, {}, [&](const MeshPart& part) { appendPart(mesh, part.make()); });
  return mesh;
}

}  // namespace tsdf
