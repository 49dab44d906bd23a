#include "volume/store/layer_codec.h"

#include <algorithm>
#include <array>
#include <bit>
#include <vector>

#include "base/binary.h"

namespace tsdf {
namespace {

using Column = std::vector<int64_t>;
using BlockColumn = std::array<int64_t, kBlockVoxels>;

/// Both layers are a weight and some weighted sums of bounded values.
template <typename Cell>
struct Layer;

template <>
struct Layer<Voxel> {
  static constexpr int kSums = 1;
  static constexpr int64_t kLeast = -kMaxSample;
  static constexpr int64_t kMost = kMaxSample;
  static constexpr int64_t kMostWeight = kMaxWeight;
  static const Voxel* of(const BlockView& block) { return block.voxels; }
  static std::array<int64_t, 2> split(Voxel voxel) { return {weightOf(voxel), sumOf(voxel)}; }
  static Voxel join(const std::array<BlockColumn, 2>& fields, int i) {
    return makeVoxel(fields[1][i], static_cast<uint32_t>(fields[0][i]));
  }
};

template <>
struct Layer<ColorVoxel> {
  static constexpr int kSums = 3;
  static constexpr int64_t kLeast = 0;
  static constexpr int64_t kMost = 255;
  static constexpr int64_t kMostWeight = kMaxColorWeight;
  static const ColorVoxel* of(const BlockView& block) { return block.colors; }
  static std::array<int64_t, 4> split(const ColorVoxel& c) {
    return {c.weight, c.red, c.green, c.blue};
  }
  static ColorVoxel join(const std::array<BlockColumn, 4>& fields, int i) {
    const auto field = [&](int number) { return static_cast<uint32_t>(fields[number][i]); };
    return {field(1), field(2), field(3), field(0)};
  }
};

/// The voxel before `index` along x, or at a row's start along y, or at a slice's start along z.
int predecessorOf(int index) {
  if (index % kBlockSide != 0) return index - 1;
  return index % kSliceVoxels != 0 ? index - kBlockSide : index - kSliceVoxels;
}

int64_t expectedWeight(const BlockColumn& weights, int index) {
  return index > 0 ? weights[predecessorOf(index)] : 0;
}

/// A block's voxels that have weight, each with the earlier ones that its mean is guessed from.
class Guesses {
 public:
  /// A mean is guessed as those at `first` and `plus`, less that at `minus`.
  struct Guess {
    uint16_t voxel;
    uint16_t first;
    uint16_t plus;
    uint16_t minus;
  };
  /// The place of a mean that is always 0.
  static constexpr int kNothing = kBlockVoxels;

  // The choices are made by arithmetic, since no branch on them would be predicted.
  explicit Guesses(const BlockColumn& weights) {
    const auto either = [](uint64_t choice, int a, int b) {
      return static_cast<uint16_t>(b + ((a - b) & -static_cast<int>(choice & 1)));
    };
    int last = kNothing;
    uint64_t below = 0;
    for (int slice = 0; slice < kBlockVoxels; slice += kSliceVoxels) {
      uint64_t observed = 0;
      for (int i = kSliceVoxels - 1; i >= 0; --i)
        observed = 2 * observed + (weights[slice + i] != 0 ? 1 : 0);
      const uint64_t left = observed << 1 & ~uint64_t{0x0101010101010101};
      const uint64_t above = observed << kBlockSide;
      const uint64_t in_plane = left & above & above << 1;
      for (uint64_t rest = observed; rest != 0; rest &= rest - 1) {
        const int bit = lowestBit(rest);
        const int i = slice + bit;
        const int off_row =
            either(above >> bit, i - kBlockSide, either(below >> bit, i - kSliceVoxels, last));
        guesses_[count_++] = {static_cast<uint16_t>(i), either(left >> bit, last, off_row),
                              either(in_plane >> bit, i - kBlockSide, kNothing),
                              either(in_plane >> bit, i - kBlockSide - 1, kNothing)};
        last = i;
      }
      below = observed;
    }
  }

  [[nodiscard]] std::span<const Guess> all() const { return {guesses_.data(), count_}; }

 private:
  std::array<Guess, kBlockVoxels> guesses_;
  size_t count_ = 0;
};

/// One field's means in a block, as far as they are known.
template <typename Cell>
class Means {
 public:
  Means() { means_[Guesses::kNothing] = 0; }

  [[nodiscard]] int64_t expected(Guesses::Guess guess) const {
    return std::clamp(means_[guess.first] + means_[guess.plus] - means_[guess.minus],
                      Layer<Cell>::kLeast, Layer<Cell>::kMost);
  }

  /// Doubles divide sooner than integers, and for so few bits they truncate to the same value.
  void learn(int voxel, int64_t sum, int64_t weight) {
    means_[voxel] = static_cast<int64_t>(static_cast<double>(sum) / static_cast<double>(weight));
  }

 private:
  std::array<int64_t, kBlockVoxels + 1> means_;
};

void putColumn(std::span<int64_t> column, std::string& bytes) {
  uint64_t any_bits = 0;
  for (const int64_t value : column) any_bits |= static_cast<uint64_t>(value);
  const int shift = any_bits != 0 ? std::countr_zero(any_bits) : 0;
  any_bits = 0;
  for (int64_t& value : column) {
    // Only the unsigned shift vectorises everywhere, so the sign is taken off first.
    const uint64_t sign = 0 - (static_cast<uint64_t>(value) >> 63);
    value = static_cast<int64_t>((((static_cast<uint64_t>(value) ^ sign) >> shift) << 1) - sign);
    any_bits |= static_cast<uint64_t>(value);
  }
  const auto planes = static_cast<int>((std::bit_width(any_bits) + 7) / 8);
  bytes += {static_cast<char>(shift), static_cast<char>(planes)};
  for (int plane = 0; plane < planes; ++plane) {
    bytes.resize(bytes.size() + column.size());
    std::ranges::transform(column, bytes.data() + (bytes.size() - column.size()),
                           [plane](int64_t value) {
                             return static_cast<char>(static_cast<uint64_t>(value) >> 8 * plane);
                           });
  }
}

Column getColumn(ByteReader& reader, size_t count, const std::string& message) {
  const int shift = reader.get<uint8_t>();
  const int planes = reader.get<uint8_t>();
  if (shift + 8 * planes > 56) throw InputError(message);
  Column column(count);
  for (int plane = 0; plane < planes; ++plane) {
    const auto bytes = reader.take(count);
    for (size_t i = 0; i < count; ++i) column[i] |= int64_t{bytes[i]} << 8 * plane;
  }
  for (int64_t& value : column) value = ((value >> 1) ^ -(value & 1)) << shift;
  return column;
}

template <typename Cell>
std::string encode(std::span<const BlockView> blocks) {
  using L = Layer<Cell>;
  // The columns are kept for the thread's next chunk: fresh pages cost as much as the work.
  thread_local std::array<Column, L::kSums + 1> kept;
  std::array<int64_t*, L::kSums + 1> ends{};
  for (int field = 0; field <= L::kSums; ++field) {
    kept[field].resize(std::max(kept[field].size(), blocks.size() * kBlockVoxels));
    ends[field] = kept[field].data();
  }
  static constexpr std::array<Cell, kBlockVoxels> kEmpty{};
  for (const BlockView& block : blocks) {
    const Cell* cells = L::of(block) != nullptr ? L::of(block) : kEmpty.data();
    BlockColumn weights;
    for (int i = 0; i < kBlockVoxels; ++i) weights[i] = L::split(cells[i])[0];
    for (int i = 1; i < kBlockVoxels; ++i) ends[0][i] = weights[i] - weights[i - 1];
    for (int i = 0; i < kBlockVoxels; i += kBlockSide)
      ends[0][i] = weights[i] - expectedWeight(weights, i);
    ends[0] += kBlockVoxels;
    const Guesses guesses(weights);
    std::array<Means<Cell>, L::kSums> means;
    for (const Guesses::Guess guess : guesses.all()) {
      const auto fields = L::split(cells[guess.voxel]);
      for (int number = 0; number < L::kSums; ++number) {
        *ends[number + 1]++ = fields[number + 1] - means[number].expected(guess) * fields[0];
        means[number].learn(guess.voxel, fields[number + 1], fields[0]);
      }
    }
  }
  std::string bytes;
  bytes.reserve(4 * blocks.size() * kBlockVoxels);
  for (int field = 0; field <= L::kSums; ++field)
    putColumn({kept[field].data(), ends[field]}, bytes);
  return bytes;
}

/// Turns residuals into weights in place, and counts those that are not zero.
size_t restoreWeights(Column& weights, int64_t most, const std::string& message) {
  size_t observed = 0;
  for (size_t first = 0; first < weights.size(); first += kBlockVoxels) {
    for (int i = 0; i < kBlockVoxels; ++i) {
      int64_t& weight = weights[first + i];
      if (i > 0) weight += weights[first + predecessorOf(i)];
      if (weight < 0 || weight > most) throw InputError(message);
      observed += weight != 0 ? 1 : 0;
    }
  }
  return observed;
}

template <typename Cell>
void decode(std::span<const uint8_t> bytes, std::span<Cell> out, const std::string& message) {
  using L = Layer<Cell>;
  ByteReader reader(bytes, message);
  Column weights = getColumn(reader, out.size(), message);
  const size_t observed = restoreWeights(weights, L::kMostWeight, message);
  std::array<Column, L::kSums> residuals;
  for (Column& column : residuals) column = getColumn(reader, observed, message);
  if (reader.left() != 0) throw InputError(message);

  std::array<size_t, L::kSums> used{};
  for (size_t first = 0; first < out.size(); first += kBlockVoxels) {
    std::array<BlockColumn, L::kSums + 1> fields{};
    std::copy_n(&weights[first], kBlockVoxels, fields[0].begin());
    const Guesses guesses(fields[0]);
    std::array<Means<Cell>, L::kSums> means;
    for (const Guesses::Guess guess : guesses.all()) {
      const int64_t weight = fields[0][guess.voxel];
      for (int number = 0; number < L::kSums; ++number) {
        const int64_t sum =
            means[number].expected(guess) * weight + residuals[number][used[number]++];
        if (sum < L::kLeast * weight || sum > L::kMost * weight) throw InputError(message);
        means[number].learn(guess.voxel, sum, weight);
        fields[number + 1][guess.voxel] = sum;
      }
    }
    for (int i = 0; i < kBlockVoxels; ++i) out[first + i] = L::join(fields, i);
  }
}

}  // namespace

std::string encodeDistances(std::span<const BlockView> blocks) { return encode<Voxel>(blocks); }

std::string encodeColors(std::span<const BlockView> blocks) { return encode<ColorVoxel>(blocks); }

void decodeLayer(std::span<const uint8_t> bytes, std::span<Voxel> out, const std::string& message) {
  decode(bytes, out, message);
}

void decodeLayer(std::span<const uint8_t> bytes, std::span<ColorVoxel> out,
                 const std::string& message) {
  decode(bytes, out, message);
}

}  // namespace tsdf
