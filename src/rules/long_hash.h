#pragma once

// XXH3 for long inputs (Collet, "xxHash fast digest algorithm", version 0.2.0).
// The xxHash library does not run on a GPU, and a frame there must get the hash that it would get
// on the host. What a kilobyte adds to the eight lanes depends on no other, so only a short step
// for each is left to do in order.

#include <cstddef>

#include "base/hash.h"
#include "rules/host_device.h"

namespace tsdf {

/// The state of a hash after all of its input.
struct HashLanes {
  static constexpr int kCount = 8;
  uint64_t of[kCount];
};

struct LongHash {
  /// Shorter inputs are hashed in other ways.
  static constexpr size_t kLeastBytes = 241;
  static constexpr size_t kStripeBytes = 64;
  static constexpr size_t kChunkStripes = 16;
  static constexpr size_t kChunkBytes = kStripeBytes * kChunkStripes;
  static constexpr uint64_t kScrambler = 0x9E3779B1;
  static constexpr uint64_t kPrime1 = 0x9E3779B185EBCA87;
  static constexpr uint64_t kPrime2 = 0xC2B2AE3D27D4EB4F;

  HashLanes start;
  uint64_t secret[24];
  uint64_t last_stripe_secret[HashLanes::kCount];

  /// The number of chunks that are followed by more input.
  TSDF_HOST_DEVICE static size_t wholeChunks(size_t bytes) { return (bytes - 1) / kChunkBytes; }

  /// What the first `stripes` of a chunk add to a lane.
  [[nodiscard]] TSDF_HOST_DEVICE uint64_t chunkSum(const uint64_t* words, size_t chunk, int lane,
                                                   size_t stripes = kChunkStripes) const {
    const uint64_t* stripe = words + chunk * kChunkStripes * HashLanes::kCount;
    uint64_t sum = 0;
    for (size_t i = 0; i < stripes; ++i, stripe += HashLanes::kCount) {
      sum += halvesMultiplied(stripe[lane] ^ secret[i + lane]) + stripe[lane ^ 1];
    }
    return sum;
  }

  [[nodiscard]] TSDF_HOST_DEVICE uint64_t afterChunk(uint64_t state, uint64_t sum, int lane) const {
    const uint64_t total = state + sum;
    return (total ^ total >> 47 ^ secret[kChunkStripes + lane]) * kScrambler;
  }

  /// What follows the whole chunks adds this to a lane.
  [[nodiscard]] TSDF_HOST_DEVICE uint64_t tailSum(const uint64_t* words, size_t bytes,
                                                  int lane) const {
    const uint8_t* last = reinterpret_cast<const uint8_t*>(words) + bytes - kStripeBytes;
    return chunkSum(words, wholeChunks(bytes), lane, (bytes - 1) % kChunkBytes / kStripeBytes) +
           halvesMultiplied(wordAt(last + 8 * lane) ^ last_stripe_secret[lane]) +
           wordAt(last + 8 * (lane ^ 1));
  }

  /// A lane after a whole input, for one thread to work out alone.
  [[nodiscard]] TSDF_HOST_DEVICE uint64_t laneOf(const uint64_t* words, size_t bytes,
                                                 int lane) const {
    uint64_t state = start.of[lane];
    for (size_t chunk = 0; chunk < wholeChunks(bytes); ++chunk)
      state = afterChunk(state, chunkSum(words, chunk, lane), lane);
    return state + tailSum(words, bytes, lane);
  }

  /// What hashBytes() gives for an input of that size that left these lanes.
  [[nodiscard]] TSDF_HOST_DEVICE Hash finish(const HashLanes& lanes, size_t bytes) const {
    return {merge(lanes, 11, bytes * kPrime1), merge(lanes, 117, ~(bytes * kPrime2))};
  }

  [[nodiscard]] TSDF_HOST_DEVICE uint64_t secretAt(size_t offset) const {
    return wordAt(reinterpret_cast<const uint8_t*>(secret) + offset);
  }

 private:
  /// Reads a little-endian word from any address.
  TSDF_HOST_DEVICE static uint64_t wordAt(const uint8_t* bytes) {
    uint64_t word = 0;
    for (int i = 0; i < 8; ++i) word |= uint64_t{bytes[i]} << 8 * i;
    return word;
  }

  /// The two halves of the 128-bit product, xored.
  TSDF_HOST_DEVICE static uint64_t foldedProduct(uint64_t a, uint64_t b) {
    constexpr uint64_t kLow = 0xFFFFFFFF;
    const uint64_t first = (a >> 32) * (b & kLow) + ((a & kLow) * (b & kLow) >> 32);
    const uint64_t second = (a & kLow) * (b >> 32) + (first & kLow);
    return ((a >> 32) * (b >> 32) + (first >> 32) + (second >> 32)) ^ a * b;
  }

  [[nodiscard]] TSDF_HOST_DEVICE uint64_t merge(const HashLanes& lanes, size_t secret_offset,
                                                uint64_t total) const {
    const auto keyed = [&](size_t lane) {
      return lanes.of[lane] ^ secretAt(secret_offset + 8 * lane);
    };
    for (size_t lane = 0; lane < HashLanes::kCount; lane += 2)
      total += foldedProduct(keyed(lane), keyed(lane + 1));
    total = (total ^ total >> 37) * 0x165667919E3779F9;
    return total ^ total >> 32;
  }

  TSDF_HOST_DEVICE static uint64_t halvesMultiplied(uint64_t word) {
    return (word & 0xFFFFFFFF) * (word >> 32);
  }
};

}  // namespace tsdf
