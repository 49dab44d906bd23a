// A block of LZFSE is a list of literal bytes, and a list of steps that each copy some of those and
// then repeat earlier output. Both are coded with finite state entropy (Duda 2013).

#include "io/image/lzfse.h"

#include <bit>

#include "base/binary.h"

namespace tsdf {
namespace {

/// Bits are numbered from the lowest of the first byte. Those past the end are 0.
uint32_t bitsAt(std::span<const uint8_t> bytes, size_t first, int count) {
  uint64_t word = 0;
  if (first / 8 < bytes.size())
    std::memcpy(&word, &bytes[first / 8], std::min(sizeof word, bytes.size() - first / 8));
  return static_cast<uint32_t>(word >> first % 8 & ((uint64_t{1} << count) - 1));
}

/// The encoder works forwards, so its bits are taken from the end.
class BackwardBits {
 public:
  /// The last byte has `last_bits` + 1 bits in use.
  BackwardBits(ByteReader& in, size_t bytes, uint32_t last_bits)
      : in_(in), bytes_(in.take(bytes)), left_(8 * std::ssize(bytes_) + last_bits - 7) {}

  uint32_t take(int count) {
    left_ -= count;
    if (left_ < 0) in_.fail();
    return bitsAt(bytes_, left_, count);
  }

 private:
  const ByteReader& in_;
  std::span<const uint8_t> bytes_;
  int64_t left_;
};

/// Reads the counts of symbols, which follow a block's header in a prefix code.
class SymbolCounts {
 public:
  explicit SymbolCounts(std::span<const uint8_t> bytes) : bytes_(bytes) {}

  uint32_t next() {
    if (take(1) == 0) return take(1);
    if (take(1) == 0) return 2 + take(1);
    if (take(1) == 0) return 4 + take(2);
    return take(1) == 0 ? 8 + take(4) : 24 + take(10);
  }

 private:
  uint32_t take(int count) { return bitsAt(bytes_, std::exchange(at_, at_ + count), count); }

  std::span<const uint8_t> bytes_;
  size_t at_ = 0;
};

/// Decodes one kind of number. A symbol stands for a range of them, and extra bits choose within
/// it.
class FseTable {
 public:
  FseTable(SymbolCounts& counts, uint32_t states, int symbols, int (*extra_bits_of)(int),
           const ByteReader& in)
      : in_(in) {
    uint32_t first_value = 0;
    for (int symbol = 0; symbol < symbols; first_value += 1U << extra_bits_of(symbol++)) {
      const uint32_t count = counts.next();
      if (entries_.size() + count > states) in.fail();
      for (uint32_t rank = count; rank < 2 * count; ++rank) {
        const int bits = std::countl_zero(rank) - std::countl_zero(states);
        entries_.push_back({bits, (rank << bits) - states, extra_bits_of(symbol), first_value});
      }
    }
  }

  uint32_t decode(uint32_t& state, BackwardBits& bits) const {
    if (state >= entries_.size()) in_.fail();
    const Entry& entry = entries_[state];
    state = entry.first_state + bits.take(entry.state_bits);
    return entry.first_value + bits.take(entry.value_bits);
  }

 private:
  struct Entry {
    int state_bits;
    uint32_t first_state;
    int value_bits;
    uint32_t first_value;
  };

  const ByteReader& in_;
  std::vector<Entry> entries_;
};

int extraBitsOfCopy(int symbol) { return symbol < 16 ? 0 : std::array{2, 3, 5, 8}[symbol - 16]; }
int extraBitsOfRepeat(int symbol) { return symbol < 16 ? 0 : std::array{3, 5, 8, 11}[symbol - 16]; }

/// Appends the block to `out`, which it must bring to `end` bytes.
void unpackFseBlock(ByteReader& in, size_t end, Bytes& out) {
  // The header's fields, by their first bits: 0 literals, 20 their bytes, 40 steps, 60 the
  // literals' last bits, 64 their 4 states, 104 the steps' bytes, 124 their last bits, 128 the
  // header's bytes, 160 the steps' 3 states.
  const std::span<const uint8_t> header = in.take(24);
  const auto field = [&](size_t first, int count) { return bitsAt(header, first, count); };
  SymbolCounts counts(in.take(uint64_t{field(128, 32)} - 32));
  const FseTable copies(counts, 64, 20, extraBitsOfCopy, in);
  const FseTable repeats(counts, 64, 20, extraBitsOfRepeat, in);
  const FseTable distances(counts, 256, 64, [](int symbol) { return symbol / 4; }, in);
  const FseTable letters(counts, 1024, 256, [](int /*symbol*/) { return 0; }, in);

  std::vector<uint8_t> literals(field(0, 20));
  BackwardBits literal_bits(in, field(20, 20), field(60, 3));
  std::array literal_states{field(64, 10), field(74, 10), field(84, 10), field(94, 10)};
  for (size_t i = 0; i < literals.size(); ++i)
    literals[i] = static_cast<uint8_t>(letters.decode(literal_states[i % 4], literal_bits));

  BackwardBits step_bits(in, field(104, 20), field(124, 3));
  std::array states{field(160, 10), field(170, 10), field(180, 10)};
  std::span<const uint8_t> unused = literals;
  size_t distance = SIZE_MAX;
  for (uint32_t steps = field(40, 20); steps > 0; --steps) {
    const size_t copied = copies.decode(states[0], step_bits);
    const size_t repeated = repeats.decode(states[1], step_bits);
    // A distance of 0 stands for the last one.
    if (const size_t next = distances.decode(states[2], step_bits); next > 0) distance = next;
    if (copied > unused.size() || out.size() + copied + repeated > end ||
        (repeated > 0 && distance > out.size() + copied))
      in.fail();
    out.insert(out.end(), unused.begin(), unused.begin() + static_cast<ptrdiff_t>(copied));
    unused = unused.subspan(copied);
    for (size_t i = 0; i < repeated; ++i) out.push_back(uint8_t{out[out.size() - distance]});
  }
  if (out.size() != end) in.fail();
}

}  // namespace

Bytes unpackLzfse(std::span<const uint8_t> packed, size_t most_bytes, const std::string& where) {
  ByteReader in(packed,
                where + ": the LZFSE data is damaged or cut off. Export the capture again.");
  Bytes out;
  for (std::string_view kind; (kind = textOf(in.take(4))) != "bvx$";) {
    const size_t end = out.size() + in.get<uint32_t>();
    if (end > most_bytes || (kind != "bvx2" && kind != "bvx-")) in.fail();
    if (kind == "bvx2") unpackFseBlock(in, end, out);
    const std::span<const uint8_t> stored = in.take(end - out.size());
    out.insert(out.end(), stored.begin(), stored.end());
  }
  return out;
}

}  // namespace tsdf
