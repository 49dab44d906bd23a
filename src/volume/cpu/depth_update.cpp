#include "volume/cpu/depth_update.h"

#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "volume/cpu/depth_update.cpp"
#include <hwy/foreach_target.h>
// This must come after foreach_target.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tsdf::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

/// The depth rule in SIMD, operation for operation; the tests hold it against the scalar one.
/// Each step is a short loop of its own over the block, which keeps the long latencies of
/// divisions and of loads from the image overlapped.
class BlockUpdate {
 public:
  /// Finds the voxels' distances, and returns whether the frame sees the block.
  bool measure(const PreparedView& frame, Int3 block) {
    if (frame.wholly_inside.holds(blockCentre(frame.view, block))) {
      project<false>(frame, block);
    } else {
      project<true>(frame, block);
    }
    return frame.view.type == DepthType::kUint16 ? findDistances<uint16_t>(frame.view)
                                                 : findDistances<float>(frame.view);
  }

  /// Drops the distances of the voxels that the view leaves out. Returns whether a sample is left.
  [[gnu::noinline]] bool clip(const DepthView& view, Int3 block) {
    bool has_sample = false;
    for (int i = 0; i < kBlockVoxels; ++i) {
      if (isClipped(view, block, voxelInBlock(i))) distances_[i] = kNoDistance;
      has_sample |= takesSample(distances_[i]);
    }
    return has_sample;
  }

  /// Adds the samples of the last frame measured to the batch's sums.
  void addSamples(const DepthView& view) {
    if (!has_samples_) {
      std::memset(sums_, 0, sizeof sums_);
      std::memset(weights_, 0, sizeof weights_);
      has_samples_ = true;
    }
    if (view.weighted) {
      addWeightedSamples(view);
      return;
    }
    // Counts and samples share a word here, and are parted when the block is stored.
#pragma GCC unroll 4
    for (size_t i = 0; i < kBlockVoxels; i += hn::Lanes(kF)) {
      const auto distance = hn::Load(kF, distances_ + i);
      const auto word = hn::Add(hn::ShiftLeft<kCountBits>(samplesOf(distance)), hn::Set(kI, 1));
      addTo(sums_ + i, hn::IfThenElseZero(takeSamples(distance), word));
    }
  }

  /// Adds the last frame's colours straight to the block: only voxels in the band take any.
  void addColors(const DepthView& view, int sign, StoredBlock& block, BlockStore& store) {
    // The loads come first and do little else, so that many cache misses are under way at once.
    int32_t in_band[kBlockVoxels];
    Rgba colors[kBlockVoxels];
    size_t count = 0;
    for (int slice = 0; slice < kBlockVoxels; slice += kSliceVoxels) {
      for (uint64_t left = takeColor(distances_ + slice); left != 0; left &= left - 1, ++count) {
        in_band[count] = slice + lowestBit(left);
        colors[count] = view.colors[pixels_[in_band[count]]];
      }
    }
    if (count == 0) return;

    const hn::CappedTag<int32_t, 4> d;
    const hn::Rebind<uint8_t, decltype(d)> bytes;
    alignas(16) static constexpr int32_t kAlphaCountsOnce[4] = {255, 255, 255, 1};
    auto* const sums = reinterpret_cast<int32_t*>(store.colorsOf(block));
    const bool weighted = view.weighted;
    const auto full_scale = hn::Set(d, sign * static_cast<int32_t>(colorWeightOf(kFullWeight)));
    for (size_t i = 0; i < count; ++i) {
      const size_t voxel = in_band[i];
      const Rgba* color = colors + i;
      if (!isColor(*color)) continue;
      const auto scale =
          weighted ? hn::Set(d, sign * static_cast<int32_t>(colorWeightOf(frame_weights_[voxel])))
                   : full_scale;
      for (size_t lane = 0; lane < 4; lane += hn::Lanes(d)) {
        const auto channels = hn::Min(
            hn::PromoteTo(d, hn::LoadU(bytes, reinterpret_cast<const uint8_t*>(color) + lane)),
            hn::Load(d, kAlphaCountsOnce + lane));
        int32_t* sum = sums + 4 * voxel + lane;
        hn::Store(hn::Add(hn::Load(d, sum), hn::Mul(channels, scale)), d, sum);
      }
    }
  }

  [[nodiscard]] bool hasSamples() const { return has_samples_; }

  void store(Voxel* HWY_RESTRICT voxels, bool weighted, int sign) {
    for (size_t i = 0; i < kBlockVoxels && !weighted; i += hn::Lanes(kI)) {
      const auto words = hn::Load(kI, sums_ + i);
      const auto counts = hn::And(words, hn::Set(kI, (1 << kCountBits) - 1));
      hn::Store(hn::ShiftLeft<kFullWeightBits>(counts), kI, weights_ + i);
      hn::Store(hn::ShiftLeft<kFullWeightBits>(hn::ShiftRight<kCountBits>(words)), kI, sums_ + i);
    }
    for (size_t i = 0; i < kBlockVoxels; ++i) {
      const Voxel added = makeVoxel(sums_[i], weights_[i]);
      voxels[i] += sign > 0 ? added : 0 - added;
    }
  }

 private:
  using Floats = hn::CappedTag<float, 16>;
  using Ints = hn::RebindToSigned<Floats>;
  static constexpr Floats kF{};
  static constexpr Ints kI{};
  static constexpr int kCountBits = 8;
  static constexpr int kFullWeightBits = 6;
  static_assert(1 << kFullWeightBits == kFullWeight);

  static hn::Vec<Ints> samplesOf(hn::Vec<Floats> distance) {
    // As roundToInt(): after the shift, the integer is in the low bits of the mantissa.
    const auto shift = hn::Set(kF, 12582912.0F);
    const auto shifted = hn::Add(hn::Min(distance, hn::Set(kF, kSampleLimit)), shift);
    return hn::Sub(hn::BitCast(kI, shifted), hn::BitCast(kI, shift));
  }
  static hn::Mask<Ints> takeSamples(hn::Vec<Floats> distance) {
    return hn::RebindMask(kI, hn::Ge(distance, hn::Set(kF, kBehindLimit)));
  }
  /// Returns a bit for each voxel of a slice that takes a colour.
  static uint64_t takeColor(const float* distances) {
    uint64_t bits = 0;
#pragma GCC unroll 8
    for (size_t i = 0; i < kSliceVoxels; i += hn::Lanes(kF)) {
      uint8_t bytes[8] = {};
      hn::StoreMaskBits(kF, hn::Le(hn::Abs(hn::Load(kF, distances + i)), hn::Set(kF, kSampleLimit)),
                        bytes);
      bits |= (bytes[0] | uint64_t{bytes[1]} << 8) << i;
    }
    return bits;
  }
  static void addTo(int32_t* sums, hn::Vec<Ints> values) {
    hn::Store(hn::Add(hn::Load(kI, sums), values), kI, sums);
  }

  /// Fills pixels_, and distances_ with the voxels' depths. One outside the image gets pixel 0 and
  /// a depth beyond every reading.
  template <bool kMayBeOutside>
  void project(const PreparedView& frame, Int3 block) {
    const Float3 origin = blockOrigin(frame.view, block);
    const auto width = hn::Set(kF, static_cast<float>(frame.view.width));
    const auto height = hn::Set(kF, static_cast<float>(frame.view.height));
    const auto row_stride = hn::Set(kI, frame.view.width);
    const auto zero = hn::Zero(kF);
    for (size_t column = 0; column < kSliceVoxels; column += hn::Lanes(kF)) {
      const auto base = [&](int axis) HWY_ATTR {
        return hn::Add(hn::Set(kF, origin[axis]),
                       hn::Load(kF, frame.column_offsets[axis] + column));
      };
      const auto base_x = base(0);
      const auto base_y = base(1);
      const auto base_z = base(2);
      for (size_t slice = 0; slice < kBlockSide; ++slice) {
        auto z = hn::Add(base_z, hn::Set(kF, frame.slice_offsets[2][slice]));
        const auto inverse_z = hn::Div(hn::Set(kF, 1.0F), z);
        auto u = hn::Mul(hn::Add(base_x, hn::Set(kF, frame.slice_offsets[0][slice])), inverse_z);
        auto v = hn::Mul(hn::Add(base_y, hn::Set(kF, frame.slice_offsets[1][slice])), inverse_z);
        if constexpr (kMayBeOutside) {
          const auto inside =
              hn::And(hn::And(hn::And(hn::Ge(u, zero), hn::Lt(u, width)), hn::Gt(z, zero)),
                      hn::And(hn::Ge(v, zero), hn::Lt(v, height)));
          u = hn::IfThenElseZero(inside, u);
          v = hn::IfThenElseZero(inside, v);
          z = hn::IfThenElse(inside, z, hn::Set(kF, -kNoDistance));
        }
        const size_t at = slice * kSliceVoxels + column;
        hn::Store(hn::Add(hn::Mul(truncate(v), row_stride), truncate(u)), kI, pixels_ + at);
        hn::Store(z, kF, distances_ + at);
      }
    }
  }

  /// Truncates values that are known to be in range. ConvertTo() would spend time on saturating.
  static hn::Vec<Ints> truncate(hn::Vec<Floats> values) {
#if HWY_TARGET == HWY_AVX2
    return {_mm256_cvttps_epi32(values.raw)};
#elif HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
    return {_mm512_maskz_cvttps_epi32(0xFFFF, values.raw)};
#else
    return hn::ConvertTo(kI, values);
#endif
  }

  /// Plain loads and stores beat the gather instructions of most processors. `volatile` keeps the
  /// compiler from packing the values into vectors first, which is slower still.
  template <typename Pixel>
  void fetch(const Pixel* image, volatile Pixel* values) const {
#pragma GCC unroll 8
    for (size_t i = 0; i < kBlockVoxels; i += 2) {
      uint64_t pair = 0;
      std::memcpy(&pair, pixels_ + i, sizeof pair);
      values[i] = image[static_cast<uint32_t>(pair)];
      values[i + 1] = image[pair >> 32];
    }
  }

  template <typename Pixel>
  bool findDistances(const DepthView& view) {
    HWY_ALIGN_MAX Pixel stored[kBlockVoxels];
    fetch<Pixel>(static_cast<const Pixel*>(view.depth), stored);
    const auto min_raw = hn::Set(kF, view.min_raw);
    const auto max_raw = hn::Set(kF, view.max_raw);
    const auto samples_per_raw = hn::Set(kF, view.samples_per_raw);
    const auto seen_limit = hn::Set(kF, view.seen_limit);
    auto seen = hn::FirstN(kF, 0);
#pragma GCC unroll 4
    for (size_t i = 0; i < kBlockVoxels; i += hn::Lanes(kF)) {
      const auto raw = loadAsFloat(stored + i);
      const auto distance =
          hn::IfThenElse(hn::And(hn::Ge(raw, min_raw), hn::Le(raw, max_raw)),
                         hn::Sub(hn::Mul(raw, samples_per_raw), hn::Load(kF, distances_ + i)),
                         hn::Set(kF, kNoDistance));
      hn::Store(distance, kF, distances_ + i);
      seen = hn::Or(
          seen, hn::And(hn::Ge(distance, hn::Set(kF, kBehindLimit)), hn::Le(distance, seen_limit)));
    }
    return !hn::AllFalse(kF, seen);
  }

  static hn::Vec<Floats> loadAsFloat(const float* values) { return hn::Load(kF, values); }
  static hn::Vec<Floats> loadAsFloat(const uint16_t* values) {
    return hn::ConvertTo(kF, hn::PromoteTo(kI, hn::Load(hn::Rebind<uint16_t, Ints>(), values)));
  }

  void addWeightedSamples(const DepthView& view) {
    HWY_ALIGN_MAX float pixel_weights[kBlockVoxels];
    fetch<float>(view.weights, pixel_weights);
    for (size_t i = 0; i < kBlockVoxels; i += hn::Lanes(kF)) {
      const auto distance = hn::Load(kF, distances_ + i);
      const auto fade = hn::Min(hn::Mul(hn::Sub(distance, hn::Set(kF, view.fade_from)),
                                        hn::Set(kF, view.fade_per_sample)),
                                hn::Set(kF, 1.0F));
      const auto faded = samplesOf(hn::Mul(hn::Load(kF, pixel_weights + i), fade));
      const auto weight = hn::IfThenElseZero(takeSamples(distance), hn::Max(faded, hn::Set(kI, 1)));
      hn::Store(weight, kI, frame_weights_ + i);
      addTo(weights_ + i, weight);
      addTo(sums_ + i, hn::Mul(weight, samplesOf(distance)));
    }
  }

  // These describe the last frame measured.
  HWY_ALIGN_MAX int32_t pixels_[kBlockVoxels];
  HWY_ALIGN_MAX float distances_[kBlockVoxels];
  HWY_ALIGN_MAX int32_t frame_weights_[kBlockVoxels];
  // These add up the batch's frames so far.
  HWY_ALIGN_MAX int32_t sums_[kBlockVoxels];
  HWY_ALIGN_MAX int32_t weights_[kBlockVoxels];
  bool has_samples_ = false;
};

HWY_FLATTEN void applyFrames(const PreparedView* frames, Pass pass, StoredBlock& block,
                             BlockStore& store) {
  BlockUpdate update;
  const Int3 offset = unpackKey(block.key);
  const int sign = pass == Pass::kRemove ? -1 : 1;
  for (uint64_t left = block.frames; left != 0; left &= left - 1) {
    const PreparedView& frame = frames[lowestBit(left)];
    const bool seen = update.measure(frame, offset) && !frame.view.only_clears;
    if (seen == (pass == Pass::kCarve)) continue;
    if (frame.view.clipped && mayBeClipped(frame.view, offset) && !update.clip(frame.view, offset))
      continue;
    update.addSamples(frame.view);
    if (seen && frame.view.colors != nullptr) update.addColors(frame.view, sign, block, store);
  }
  if (update.hasSamples()) update.store(store.voxelsOf(block), frames->view.weighted, sign);
}

}  // namespace tsdf::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tsdf {
namespace {

Frustum whollyInside(const DepthView& view) {
  // A pixel in from each edge, and a voxel from the camera, rounding cannot carry a voxel outside.
  const float farthest = wholeView(view).farthest;
  return {view,
          {1, 1, view.width - 1, view.height - 1, 0.0F, farthest},
          -(Frustum::kBlockReach + 1 + roundingSlack(view, farthest))};
}

}  // namespace

PreparedView::PreparedView(const DepthView& frame)
    : view(frame), wholly_inside(whollyInside(frame)) {
  for (int axis = 0; axis < 3; ++axis) {
    for (int i = 0; i < kSliceVoxels; ++i) {
      column_offsets[axis][i] = columnOffset(view, i % kBlockSide, i / kBlockSide)[axis];
    }
    for (int z = 0; z < kBlockSide; ++z) slice_offsets[axis][z] = sliceOffset(view, z)[axis];
  }
}

HWY_EXPORT(applyFrames);

void updateBlock(const PreparedView* frames, Pass pass, StoredBlock& block, BlockStore& store) {
  HWY_DYNAMIC_DISPATCH(applyFrames)(frames, pass, block, store);
}

}  // namespace tsdf
#endif
