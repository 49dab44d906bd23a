#include "volume/cpu/depth_update.h"

#include <cstring>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "volume/cpu/depth_update.cpp"
#include <hwy/foreach_target.h>
// This must come after foreach_target.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tsdf::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

/// The depth rules in SIMD, operation for operation; the tests hold them against the scalar ones.
/// Each step is a short loop of its own over the block, which keeps the long latencies of
/// divisions and of loads from the image overlapped.
class BlockUpdate {
 public:
  /// Projects the voxels into the frame that is to come next, and asks for their pixels. Those are
  /// mostly far from the cache, and arrive while the frame before it is applied.
  void lookAhead(const PreparedView& frame, Int3 block, bool with_colors) {
    const DepthView& view = frame.view;
    if (frame.wholly_inside.holds(blockCentre(view, block))) {
      project<false>(frame, block);
    } else {
      project<true>(frame, block);
    }
    if (view.by_sensor) {
      prefetch(view.sensor.pixels);
    } else if (view.type == DepthType::kUint16) {
      prefetch(static_cast<const uint16_t*>(view.depth));
    } else {
      prefetch(static_cast<const float*>(view.depth));
    }
    if (with_colors && view.colors != nullptr) prefetch(view.colors);
  }

  /// Moves on to the frame that was looked ahead to.
  void advance() {
    std::swap(pixels_, next_pixels_);
    std::swap(distances_, next_depths_);
  }

  /// Finds the voxels' distances, and returns whether the frame sees the block.
  bool measure(const DepthView& view) {
    return view.type == DepthType::kUint16 ? findDistances<uint16_t>(view)
                                           : findDistances<float>(view);
  }

  /// The same for the sensor rule, which leaves the voxels' depths in distances_.
  bool measure(const DepthView& view, const BlockKernel& kernel) {
    fetch<SensorPixel>(view.sensor.pixels, sensor_pixels_);
    for (int slice = 0; slice < kBlockVoxels; slice += kSliceVoxels) {
      int32_t seen = 0;
      for (int i = slice; i < slice + kSliceVoxels; ++i)
        seen |= kernel.makesSeen(sensor_pixels_[i], distances_[i]);
      if (seen != 0) return true;
    }
    return false;
  }

  /// Drops the distances of the voxels that the view leaves out. Returns whether a sample is left.
  [[gnu::noinline]] bool clip(const DepthView& view, Int3 block) {
    bool has_sample = false;
    for (int i = 0; i < kBlockVoxels; ++i) {
      const bool is_clipped = isClipped(view, block, voxelInBlock(i));
      if (is_clipped) distances_[i] = view.by_sensor ? kBeyondAllDepths : kNoDistance;
      has_sample |= view.by_sensor ? !is_clipped : takesSample(distances_[i]);
    }
    return has_sample;
  }

  /// Adds the samples of the last frame measured to the batch's sums.
  void addSamples(const DepthView& view) {
    startSums();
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

  /// The same for the sensor rule, as BlockKernel::sampleOf().
  template <bool kColored>
  void addSamples(const BlockKernel& kernel) {
    startSums();
    const auto zero = hn::Zero(kF);
    const auto all = [](float value) HWY_ATTR { return hn::Set(kF, value); };
#pragma GCC unroll 2
    for (size_t i = 0; i < kBlockVoxels; i += hn::Lanes(kF)) {
      const auto pixel = hn::Load(kU, sensor_pixels_ + i);
      const auto field = [](hn::Vec<Words> bits) HWY_ATTR {
        return hn::ConvertTo(kF, hn::BitCast(kI, hn::And(bits, hn::Set(kU, 31))));
      };
      const auto slant = field(pixel);
      const auto trust = field(hn::ShiftRight<5>(pixel));
      const auto depth = hn::BitCast(kF, hn::Or(hn::ShiftRight<4>(pixel), hn::Set(kU, 0x40000000)));
      const auto distance = hn::Mul(hn::Sub(depth, hn::Load(kF, distances_ + i)),
                                    hn::Mul(slant, all(1 / kUnitSlant)));
      const auto in_reaches = hn::Mul(distance, all(kernel.per_reach));
      const auto closeness = hn::Max(hn::Sub(all(1), hn::Mul(in_reaches, in_reaches)), zero);

      const auto beyond = hn::IfThenElse(hn::Lt(trust, all(kFullTrust)),
                                         all(kernel.doubted_passing), all(kernel.passing));
      const auto in_front =
          hn::IfThenElse(hn::Gt(distance, all(kSampleLimit)), beyond, all(kernel.front));
      const auto behind =
          hn::IfThenElseZero(hn::Gt(distance, all(kernel.tail_from)), all(SensorRule::kTailShare));
      const auto share = hn::Max(hn::Mul(closeness, closeness),
                                 hn::IfThenElse(hn::Gt(distance, zero), in_front, behind));
      const auto by_slant =
          hn::Add(hn::Mul(slant, all(kernel.slant_scale)), all(kernel.edge_on_scale));
      const auto weight = rounded(hn::Mul(share, hn::Mul(by_slant, hn::Mul(trust, trust))));
      addTo(weights_ + i, weight);
      addTo(sums_ + i, hn::Mul(weight, samplesOf(hn::Max(distance, all(kBehindLimit)))));
      if constexpr (kColored) {
        const auto takes_color = hn::RebindMask(kI, hn::Gt(closeness, zero));
        hn::Store(hn::IfThenElseZero(takes_color, weight), kI, color_weights_ + i);
      }
    }
  }

  /// Adds the last frame's colours to the batch's sums. Only voxels in the band take any.
  void addColors(const DepthView& view) {
    for (size_t i = 0; i < kBlockVoxels && !view.weighted; i += hn::Lanes(kF)) {
      const auto in_band = hn::Le(hn::Abs(hn::Load(kF, distances_ + i)), hn::Set(kF, kSampleLimit));
      hn::Store(hn::IfThenElseZero(hn::RebindMask(kI, in_band), hn::Set(kI, kFullWeight)), kI,
                color_weights_ + i);
    }
    if (!hasAny(color_weights_)) return;
    if (!std::exchange(has_colors_, true)) std::memset(color_sums_, 0, sizeof color_sums_);

    HWY_ALIGN_MAX Rgba colors[kBlockVoxels];
    fetch<Rgba>(view.colors, colors);
    static_assert(kWeightPerColorWeight == 4);
    for (size_t i = 0; i < kBlockVoxels; i += hn::Lanes(kI)) {
      const auto color = hn::BitCast(kI, hn::Load(kU, colors + i));
      const auto rounded_up = hn::Add(hn::Load(kI, color_weights_ + i), hn::Set(kI, 3));
      const auto weight = hn::IfThenZeroElse(hn::Eq(hn::ShiftRight<24>(color), hn::Zero(kI)),
                                             hn::ShiftRight<2>(rounded_up));
      const auto add = [&](int channel, hn::Vec<Ints> bits) HWY_ATTR {
        addTo(color_sums_[channel] + i, hn::Mul(hn::And(bits, hn::Set(kI, 255)), weight));
      };
      add(0, color);
      add(1, hn::ShiftRight<8>(color));
      add(2, hn::ShiftRight<16>(color));
      addTo(color_sums_[3] + i, weight);
    }
  }

  [[nodiscard]] bool hasColors() const { return has_colors_; }

  void storeColors(ColorVoxel* HWY_RESTRICT colors, int sign) const {
    for (int i = 0; i < kBlockVoxels; ++i) {
      const auto sum = [&](int channel) { return sign * color_sums_[channel][i]; };
      colors[i].red += sum(0);
      colors[i].green += sum(1);
      colors[i].blue += sum(2);
      colors[i].weight += sum(3);
    }
  }

  [[nodiscard]] bool hasWeight(bool by_sensor) const {
    return has_samples_ && (!by_sensor || hasAny(weights_));
  }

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
  using Words = hn::RebindToUnsigned<Floats>;
  static constexpr Words kU{};
  static constexpr Floats kF{};
  static constexpr Ints kI{};
  static constexpr int kCountBits = 8;
  static constexpr int kFullWeightBits = 6;
  static_assert(1 << kFullWeightBits == kFullWeight);

  /// As roundToInt().
  static hn::Vec<Ints> rounded(hn::Vec<Floats> values) {
    const auto shift = hn::Set(kF, 12582912.0F);
    return hn::Sub(hn::BitCast(kI, hn::Add(values, shift)), hn::BitCast(kI, shift));
  }
  static hn::Vec<Ints> samplesOf(hn::Vec<Floats> distance) {
    return rounded(hn::Min(distance, hn::Set(kF, kSampleLimit)));
  }
  static hn::Mask<Ints> takeSamples(hn::Vec<Floats> distance) {
    return hn::RebindMask(kI, hn::Ge(distance, hn::Set(kF, kBehindLimit)));
  }
  static bool hasAny(const int32_t (&weights)[kBlockVoxels]) {
    auto any = hn::Zero(kI);
    for (size_t i = 0; i < kBlockVoxels; i += hn::Lanes(kI))
      any = hn::Or(any, hn::Load(kI, weights + i));
    return !hn::AllTrue(kI, hn::Eq(any, hn::Zero(kI)));
  }
  void startSums() {
    if (std::exchange(has_samples_, true)) return;
    std::memset(sums_, 0, sizeof sums_);
    std::memset(weights_, 0, sizeof weights_);
  }
  static void addTo(int32_t* sums, hn::Vec<Ints> values) {
    hn::Store(hn::Add(hn::Load(kI, sums), values), kI, sums);
  }

  /// Fills next_pixels_ and next_depths_. A voxel outside the image gets pixel 0 and
  /// a depth beyond every reading.
  template <bool kMayBeOutside>
  void project(const PreparedView& frame, Int3 block) {
    const Float3 origin = blockOrigin(frame.view, block);
    int32_t* const pixels = next_pixels_;
    float* const depths = next_depths_;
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
        hn::Store(hn::Add(hn::Mul(truncate(v), row_stride), truncate(u)), kI, pixels + at);
        hn::Store(z, kF, depths + at);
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

  /// The ends and the middle of each row of voxels ask for nearly all the cache lines that it
  /// reads.
  template <typename Pixel>
  void prefetch(const Pixel* image) const {
#pragma GCC unroll 4
    for (const int32_t* row = next_pixels_; row < next_pixels_ + kBlockVoxels; row += kBlockSide) {
      for (const int x : {0, 3, 7}) prefetchLine(image + row[x]);
    }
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
    HWY_ALIGN_MAX uint8_t confidences[kBlockVoxels];
    if (view.confidence != nullptr) {
      fetch<uint8_t>(view.confidence, confidences);
    } else {
      std::memset(confidences, kFullConfidence, sizeof confidences);
    }
    for (int i = 0; i < kBlockVoxels; ++i) {
      const float distance = distances_[i];
      const int32_t weight = weightOfConfidence(confidences[i]) & -int32_t{takesSample(distance)};
      weights_[i] += weight;
      sums_[i] += weight * sampleOf(greater(distance, kBehindLimit));
      color_weights_[i] = weight & -int32_t{distance <= kSampleLimit};
    }
  }

  HWY_ALIGN_MAX int32_t pixel_buffers_[2][kBlockVoxels];
  HWY_ALIGN_MAX float depth_buffers_[2][kBlockVoxels];
  // These describe the frame that comes next.
  int32_t* next_pixels_ = pixel_buffers_[0];
  float* next_depths_ = depth_buffers_[0];
  // These describe the last frame measured.
  int32_t* pixels_ = pixel_buffers_[1];
  float* distances_ = depth_buffers_[1];
  HWY_ALIGN_MAX SensorPixel sensor_pixels_[kBlockVoxels];
  HWY_ALIGN_MAX int32_t color_weights_[kBlockVoxels];
  // These add up the batch's frames so far.
  HWY_ALIGN_MAX int32_t sums_[kBlockVoxels];
  HWY_ALIGN_MAX int32_t weights_[kBlockVoxels];
  HWY_ALIGN_MAX int32_t color_sums_[4][kBlockVoxels];
  bool has_samples_ = false;
  bool has_colors_ = false;
};

HWY_FLATTEN void applyFrames(const PreparedView* frames, Pass pass, StoredBlock& block,
                             BlockStore& store) {
  BlockUpdate update;
  const Int3 offset = unpackKey(block.key);
  const int sign = pass == Pass::kRemove ? -1 : 1;
  const auto look_ahead = [&](uint64_t left) HWY_ATTR {
    if (left != 0) update.lookAhead(frames[lowestBit(left)], offset, pass != Pass::kCarve);
  };
  look_ahead(block.frames);
  for (uint64_t left = block.frames; left != 0; left &= left - 1) {
    const DepthView& view = frames[lowestBit(left)].view;
    update.advance();
    look_ahead(left & (left - 1));
    // Returns whether the frame changes the block.
    const auto applies = [&](bool is_seen) HWY_ATTR {
      return (is_seen && !view.only_clears) != (pass == Pass::kCarve) &&
             (!view.clipped || !mayBeClipped(view, offset) || update.clip(view, offset));
    };
    const bool adds_colors = view.colors != nullptr && pass != Pass::kCarve;
    if (view.by_sensor) {
      const BlockKernel kernel(view, offset);
      if (!applies(update.measure(view, kernel))) continue;
      adds_colors ? update.addSamples<true>(kernel) : update.addSamples<false>(kernel);
    } else {
      if (!applies(update.measure(view))) continue;
      update.addSamples(view);
    }
    if (adds_colors) update.addColors(view);
  }
  if (update.hasColors()) update.storeColors(store.colorsOf(block), sign);
  if (update.hasWeight(frames->view.by_sensor))
    update.store(store.voxelsOf(block), frames->view.weighted, sign);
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
