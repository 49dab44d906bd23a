#include "base/hash.h"

#include <xxhash.h>

#include <bit>
#include <charconv>

#ifdef TSDF_HAVE_XXH_DISPATCH
#include <xxh_x86dispatch.h>
#endif

namespace tsdf {

static_assert(std::endian::native == std::endian::little,
              "Digests and files are defined on little-endian bytes");

std::string Hash::text() const {
  std::string digits;
  for (const uint64_t word : {high, low}) {
    for (int shift = 60; shift >= 0; shift -= 4) digits += "0123456789abcdef"[word >> shift & 15];
  }
  return digits;
}

Hash hashBytes(const void* bytes, size_t size) {
  const XXH128_hash_t hash = XXH3_128bits(bytes, size);
  return {hash.low64, hash.high64};
}

Hasher::Hasher() : state_(XXH3_createState(), XXH3_freeState) {
  if (!state_) throw std::bad_alloc();
  XXH3_128bits_reset(state_.get());
}

void Hasher::add(const void* bytes, size_t size) { XXH3_128bits_update(state_.get(), bytes, size); }

Hash Hasher::result() const {
  const XXH128_hash_t hash = XXH3_128bits_digest(state_.get());
  return {hash.low64, hash.high64};
}

std::optional<Hash> Hash::parse(std::string_view text) {
  const auto read = [&](size_t at, uint64_t& word) {
    return std::from_chars(text.data() + at, text.data() + at + 16, word, 16).ptr ==
           text.data() + at + 16;
  };
  Hash hash;
  return text.size() == 32 && read(0, hash.high) && read(16, hash.low) ? std::optional(hash)
                                                                       : std::nullopt;
}

}  // namespace tsdf
