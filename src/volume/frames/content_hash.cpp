// This exposes xxHash's default secret.
#define XXH_STATIC_LINKING_ONLY
#include <xxhash.h>

// This comes after xxHash's header, since it also declares xxHash's state type.
#include "volume/frames/content_hash.h"

#include <array>

#include "base/parallel.h"

namespace tsdf {
namespace {

// The constants and offsets in this file are those of the specification; see rules/long_hash.h.
LongHash makeRule() {
  LongHash rule{};
  rule.start = {{0xC2B2AE3D, LongHash::kPrime1, LongHash::kPrime2, 0x165667B19E3779F9,
                 0x85EBCA77C2B2AE63, 0x85EBCA77, 0x27D4EB2F165667C5, LongHash::kScrambler}};
  static_assert(sizeof rule.secret == XXH3_SECRET_DEFAULT_SIZE);
  XXH3_generateSecret_fromSeed(rule.secret, 0);
  for (size_t lane = 0; lane < HashLanes::kCount; ++lane) {
    rule.last_stripe_secret[lane] = rule.secretAt(121 + 8 * lane);
  }
  return rule;
}

}  // namespace

const LongHash& longHashRule() {
  static const LongHash rule = makeRule();
  return rule;
}

void HashQueue::add(const void* bytes, size_t size, bool on_device, Hash& result) {
  Runs& device_runs = size < LongHash::kLeastBytes ? short_on_device_ : on_device_;
  Runs& runs = on_device ? device_runs : on_host_;
  runs.bytes.emplace_back(static_cast<const std::byte*>(bytes), size);
  runs.results.push_back(&result);
}

void HashQueue::run(DeviceAccess* gpu) {
  parallelFor(on_host_.bytes.size(), [&](size_t i) {
    *on_host_.results[i] = hashBytes(on_host_.bytes[i].data(), on_host_.bytes[i].size());
  });
  for (size_t i = 0; i < short_on_device_.bytes.size(); ++i) {
    std::array<std::byte, LongHash::kLeastBytes> copy{};
    gpu->copyToHost(short_on_device_.bytes[i], copy.data());
    *short_on_device_.results[i] = hashBytes(copy.data(), short_on_device_.bytes[i].size());
  }
  if (on_device_.bytes.empty()) return;
  const std::vector<HashLanes> lanes = gpu->hash(longHashRule(), on_device_.bytes);
  for (size_t i = 0; i < lanes.size(); ++i) {
    *on_device_.results[i] = longHashRule().finish(lanes[i], on_device_.bytes[i].size());
  }
}

}  // namespace tsdf
