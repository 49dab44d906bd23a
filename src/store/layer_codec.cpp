#include "store/layer_codec.h"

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

/// Guesses each voxel's mean from the voxels of its block that came before it.
template <typename Cell>
class MeanPredictor {
 public:
  explicit MeanPredictor(const BlockColumn& weights) : weights_(weights) {}

  [[nodiscard]] int64_t expectedSum(int i) const {
    const bool left = i % kBlockSide != 0 && weights_[i - 1] != 0;
    const bool above = i % kSliceVoxels >= kBlockSide && weights_[i - kBlockSide] != 0;
    int64_t mean = last_mean_;
    if (left && above && weights_[i - kBlockSide - 1] != 0) {
      mean = std::clamp(means_[i - 1] + means_[i - kBlockSide] - means_[i - kBlockSide - 1],
                        Layer<Cell>::kLeast, Layer<Cell>::kMost);
    } else if (!left && above) {
      mean = means_[i - kBlockSide];
    } else if (!left && i >= kSliceVoxels && weights_[i - kSliceVoxels] != 0) {
      mean = means_[i - kSliceVoxels];
    }
    return mean * weights_[i];
  }

  void learn(int i, int64_t sum) { means_[i] = last_mean_ = sum / weights_[i]; }

 private:
  const BlockColumn& weights_;
  BlockColumn means_{};
  int64_t last_mean_ = 0;
};

void putColumn(Column& column, std::string& bytes) {
  uint64_t any_bits = 0;
  for (const int64_t value : column) any_bits |= static_cast<uint64_t>(value);
  const int shift = any_bits != 0 ? std::countr_zero(any_bits) : 0;
  any_bits = 0;
  for (int64_t& value : column) {
    value = (value >> shift) * 2 ^ (value >> 63);
    any_bits |= static_cast<uint64_t>(value);
  }
  const auto planes = static_cast<int>((std::bit_width(any_bits) + 7) / 8);
  bytes += {static_cast<char>(shift), static_cast<char>(planes)};
  for (int plane = 0; plane < planes; ++plane) {
    bytes.resize(bytes.size() + column.size());
    std::ranges::transform(
        column, bytes.end() - static_cast<ptrdiff_t>(column.size()),
        [plane](int64_t value) { return static_cast<char>(value >> 8 * plane); });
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
  std::array<Column, L::kSums + 1> residuals;
  for (Column& column : residuals) column.reserve(blocks.size() * kBlockVoxels);
  std::array<BlockColumn, L::kSums + 1> fields{};
  for (const BlockView& block : blocks) {
    for (int i = 0; i < kBlockVoxels; ++i) {
      const auto values = L::split(L::of(block) != nullptr ? L::of(block)[i] : Cell{});
      for (int field = 0; field <= L::kSums; ++field) fields[field][i] = values[field];
      residuals[0].push_back(fields[0][i] - expectedWeight(fields[0], i));
    }
    for (int field = 1; field <= L::kSums; ++field) {
      MeanPredictor<Cell> predictor(fields[0]);
      for (int i = 0; i < kBlockVoxels; ++i) {
        if (fields[0][i] == 0) continue;
        residuals[field].push_back(fields[field][i] - predictor.expectedSum(i));
        predictor.learn(i, fields[field][i]);
      }
    }
  }
  std::string bytes;
  for (Column& column : residuals) putColumn(column, bytes);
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
    for (int number = 0; number < L::kSums; ++number) {
      MeanPredictor<Cell> predictor(fields[0]);
      for (int i = 0; i < kBlockVoxels; ++i) {
        const int64_t weight = fields[0][i];
        if (weight == 0) continue;
        const int64_t sum = predictor.expectedSum(i) + residuals[number][used[number]++];
        if (sum < L::kLeast * weight || sum > L::kMost * weight) throw InputError(message);
        predictor.learn(i, sum);
        fields[number + 1][i] = sum;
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
