#include "volume/map/patch_feed.h"

#include "volume/blocks/summary.h"
#include "volume/cpu/cpu_backend.h"

namespace tsdf {

static_assert(sizeof(PatchVertex) == sizeof(Vertex) &&
                  offsetof(PatchVertex, color) == offsetof(Vertex, color),
              "Patches are handed over as the back end wrote them");

void PatchFeed::catchUp(const SparseVolume& volume, const MeshRule& rule) {
  const BlockKey old_anchor = blocks_.anchor();
  const std::optional<BlockSet> changed = blocks_.catchUp(volume);
  // A patch reads the blocks around its own.
  if (changed) outdated_.insert(changed->grown());
  if (std::exchange(rule_, rule) == rule && changed) return;
  for (const PackedKey key : std::exchange(shown_, {}).keys())
    left_behind_.push_back(old_anchor + unpackKey(key));
  std::erase_if(left_behind_, [this](BlockKey key) {
    const bool is_near = isWithinReach(key, blocks_.anchor());
    if (is_near) shown_.insert(key - blocks_.anchor());
    return is_near;
  });
  outdated_ = blocks_.held();
  outdated_.insert(shown_);
}

MeshPatches PatchFeed::make(const SparseVolume& volume, std::span<const PackedKey> keys,
                            const MeshRule& rule) const {
  if (!volume.hasSpilled()) return volume.backend().patches(keys, blocks_.anchor(), rule);
  const BlockKeys needed = blocks_.heldAround(keys);
  const std::unique_ptr<BlockStream> blocks = volume.blocks(&needed);
  const std::unique_ptr<Backend> copy = makeCpuBackend({});
  for (BlockChunk chunk; !(chunk = blocks->next()).blocks.empty(); chunk = {})
    copy->add(chunk.blocks, blocks_.anchor());
  return copy->patches(keys, blocks_.anchor(), rule);
}

MeshUpdates PatchFeed::next(const SparseVolume& volume, const MeshRule& rule) {
  catchUp(volume, rule);
  const auto owners = std::make_shared<std::vector<std::shared_ptr<const void>>>();
  MeshUpdates updates{{}, {}, owners};
  BlockSet made;
  const std::vector<PackedKey> keys = outdated_.sharedWith(blocks_.held()).keys();
  updates.changed.reserve(keys.size());
  const size_t round = volume.hasSpilled() ? 256 : 8192;
  for (size_t first = 0; first < keys.size(); first += round) {
    const auto some = std::span(keys).subspan(first, std::min(round, keys.size() - first));
    const MeshPatches patches = make(volume, some, rule);
    owners->push_back(patches.owner);
    for (size_t i = 0; i < some.size(); ++i) {
      const auto& [vertices, triangles] = patches.patches[i];
      if (triangles.empty()) continue;
      made.insert(unpackKey(some[i]));
      updates.changed.push_back(
          {arrayOf(blocks_.anchor() + unpackKey(some[i])),
           reinterpret_cast<const PatchVertex*>(vertices.data()), vertices.size(),
           reinterpret_cast<const std::array<uint16_t, 3>*>(triangles.data()), triangles.size()});
    }
  }
  for (const BlockKey key : std::exchange(left_behind_, {}))
    updates.vanished.push_back(arrayOf(key));
  for (const PackedKey key : std::exchange(outdated_, {}).sharedWith(shown_).without(made).keys()) {
    updates.vanished.push_back(arrayOf(blocks_.anchor() + unpackKey(key)));
    shown_.erase(unpackKey(key));
  }
  shown_.insert(made);
  return updates;
}

}  // namespace tsdf
