#include "volume/cpu/depth_update.h"

#include <limits>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "volume/cpu/depth_update.cpp"
#include <hwy/foreach_target.h>
// This must come after foreach_target.h.
#include <hwy/highway.h>

// The depth rules in SIMD, operation for operation; the tests hold them against the scalar ones.

HWY_BEFORE_NAMESPACE();
namespace tsdf::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

/// A step of a loop over a block takes this many voxels, in one vector or several.
constexpr size_t kStepVoxels = 16;
using Floats = hn::CappedTag<float, kStepVoxels>;
using Ints = hn::RebindToSigned<Floats>;
using Words = hn::RebindToUnsigned<Floats>;
constexpr Floats kF{};
constexpr Ints kI{};
constexpr Words kU{};

HWY_INLINE hn::Vec<Floats> all(float value) { return hn::Set(kF, value); }

/// As roundToInt().
HWY_INLINE hn::Vec<Ints> rounded(hn::Vec<Floats> values) {
  const auto shift = all(12582912.0F);
  return hn::Sub(hn::BitCast(kI, hn::Add(values, shift)), hn::BitCast(kI, shift));
}

/// Truncates values that are known to be in range. ConvertTo() would spend time on saturating.
HWY_INLINE hn::Vec<Ints> truncated(hn::Vec<Floats> values) {
#if HWY_TARGET == HWY_AVX2
  return {_mm256_cvttps_epi32(values.raw)};
#elif HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  return {_mm512_maskz_cvttps_epi32(0xFFFF, values.raw)};
#else
  return hn::ConvertTo(kI, values);
#endif
}

/// A `Pixel` is an element of PreparedView::image.
template <typename Pixel>
constexpr bool kHasColor = std::is_same_v<Pixel, uint64_t>;

struct PixelWords {
  /// SensorPixels, or else stored depths as floats.
  hn::Vec<Words> readings;
  hn::Vec<Words> colors;
};

/// What one frame shows of one block: each voxel's depth, and its pixel.
template <typename Pixel>
struct Sight {
  const PreparedView* frame = nullptr;
  /// Null once there is no more work. The sight then still has the places of an earlier one.
  StoredBlock* block = nullptr;
  bool is_blocks_last = false;
  HWY_ALIGN_MAX uint32_t places[kBlockVoxels];
  HWY_ALIGN_MAX float depths[kBlockVoxels];
  HWY_ALIGN_MAX Pixel pixels[kBlockVoxels];

  /// Fills `places` and `depths`. A voxel outside the image gets pixel 0 and the depth `beyond`.
  template <bool kMayBeOutside>
  void project(Int3 key, float beyond) {
    const PreparedView& prepared = *frame;
    const Float3 origin = blockOrigin(prepared.view, key);
    const auto width = all(static_cast<float>(prepared.view.width));
    const auto height = all(static_cast<float>(prepared.view.height));
    const auto row_stride = hn::Set(kI, prepared.view.width);
    const auto zero = hn::Zero(kF);
    for (size_t column = 0; column < kSliceVoxels; column += hn::Lanes(kF)) {
      const auto base = [&](int axis) HWY_ATTR {
        return hn::Add(all(origin[axis]), hn::Load(kF, prepared.column_offsets[axis] + column));
      };
      const auto base_x = base(0);
      const auto base_y = base(1);
      const auto base_z = base(2);
      for (size_t slice = 0; slice < kBlockSide; ++slice) {
        auto z = hn::Add(base_z, all(prepared.slice_offsets[2][slice]));
        const auto inverse_z = hn::Div(all(1), z);
        auto u = hn::Mul(hn::Add(base_x, all(prepared.slice_offsets[0][slice])), inverse_z);
        auto v = hn::Mul(hn::Add(base_y, all(prepared.slice_offsets[1][slice])), inverse_z);
        if constexpr (kMayBeOutside) {
          const auto inside =
              hn::And(hn::And(hn::And(hn::Ge(u, zero), hn::Lt(u, width)), hn::Gt(z, zero)),
                      hn::And(hn::Ge(v, zero), hn::Lt(v, height)));
          u = hn::IfThenElseZero(inside, u);
          v = hn::IfThenElseZero(inside, v);
          z = hn::IfThenElse(inside, z, all(beyond));
        }
        const size_t at = slice * kSliceVoxels + column;
        const auto place = hn::Add(hn::Mul(truncated(v), row_stride), truncated(u));
        hn::Store(hn::BitCast(kU, place), kU, places + at);
        hn::Store(z, kF, depths + at);
      }
    }
  }

  [[nodiscard]] const Pixel* image() const { return static_cast<const Pixel*>(frame->image); }

  [[nodiscard]] PixelWords wordsAt(size_t i) const {
    PixelWords words{hn::Zero(kU), hn::Zero(kU)};
    if constexpr (kHasColor<Pixel>) {
      hn::LoadInterleaved2(kU, reinterpret_cast<const uint32_t*>(pixels + i), words.readings,
                           words.colors);
    } else if constexpr (std::is_same_v<Pixel, uint16_t>) {
      const auto stored = hn::PromoteTo(kI, hn::Load(hn::Rebind<uint16_t, Ints>(), pixels + i));
      words.readings = hn::BitCast(kU, hn::ConvertTo(kF, stored));
    } else {
      words.readings = hn::Load(kU, pixels + i);
    }
    return words;
  }

  template <typename Rule>
  [[nodiscard]] bool isSeenBy(const Rule& rule) const {
    // Most blocks are seen in their first part.
    constexpr size_t kPartVoxels = kBlockVoxels / 4;
    for (size_t part = 0; part < kBlockVoxels; part += kPartVoxels) {
      auto seen = hn::FirstN(kF, 0);
#pragma GCC unroll 2
      for (size_t i = part; i < part + kPartVoxels; i += hn::Lanes(kF))
        seen = hn::Or(seen, rule.makesSeen(wordsAt(i).readings, hn::Load(kF, depths + i)));
      if (!hn::AllFalse(kF, seen)) return true;
    }
    return false;
  }

  /// Gives the depth `beyond` to the voxels that the view leaves out. Returns whether any is left.
  [[gnu::noinline]] bool clip(Int3 key, float beyond) {
    bool has_any = false;
    for (int i = 0; i < kBlockVoxels; ++i) {
      const bool is_clipped = isClipped(frame->view, key, voxelInBlock(i));
      if (is_clipped) depths[i] = beyond;
      has_any |= !is_clipped;
    }
    return has_any;
  }
};

/// The samples of a vector of voxels, as WeightedSample.
struct Samples {
  hn::Vec<Ints> weights;
  hn::Vec<Ints> samples;
  hn::Mask<Floats> take_color;
};

HWY_INLINE hn::Vec<Ints> samplesOf(hn::Vec<Floats> distance) {
  return rounded(hn::Min(hn::Max(distance, all(kBehindLimit)), all(kSampleLimit)));
}

/// As BlockKernel.
class SensorLanes {
 public:
  /// A voxel at this depth takes no sample.
  static constexpr float kBeyond = kBeyondAllDepths;

  SensorLanes(const DepthView& view, Int3 block) : kernel_(view, block) {}

  [[nodiscard]] hn::Mask<Floats> makesSeen(hn::Vec<Words> pixel, hn::Vec<Floats> z) const {
    const auto along_ray = hn::Sub(depthOf(pixel), z);
    const auto is_in_band =
        hn::And(hn::Ge(along_ray, all(kernel_.seen_from)), hn::Le(along_ray, all(kernel_.seen_to)));
    const auto is_on_plane =
        hn::Le(hn::Mul(hn::Abs(along_ray), fiveBitsOf(pixel)), all(kernel_.seen_by_slant));
    return hn::And(hn::RebindMask(kF, hn::Ne(pixel, hn::Zero(kU))),
                   hn::Or(is_in_band, is_on_plane));
  }

  [[nodiscard]] Samples sampleOf(hn::Vec<Words> pixel, hn::Vec<Floats> z,
                                 const uint32_t* /*places*/) const {
    const auto slant = fiveBitsOf(pixel);
    const auto trust = fiveBitsOf(hn::ShiftRight<5>(pixel));
    const auto distance = hn::Mul(hn::Sub(depthOf(pixel), z), hn::Mul(slant, all(1 / kUnitSlant)));
    const auto in_reaches = hn::Mul(distance, all(kernel_.per_reach));
    const auto closeness = hn::Max(hn::Sub(all(1), hn::Mul(in_reaches, in_reaches)), all(0));

    const auto beyond = hn::IfThenElse(hn::Lt(trust, all(kFullTrust)), all(kernel_.doubted_passing),
                                       all(kernel_.passing));
    const auto in_front =
        hn::IfThenElse(hn::Gt(distance, all(kSampleLimit)), beyond, all(kernel_.front));
    const auto behind =
        hn::IfThenElseZero(hn::Gt(distance, all(kernel_.tail_from)), all(SensorRule::kTailShare));
    const auto share = hn::Max(hn::Mul(closeness, closeness),
                               hn::IfThenElse(hn::Gt(distance, all(0)), in_front, behind));
    const auto by_slant =
        hn::Add(hn::Mul(slant, all(kernel_.slant_scale)), all(kernel_.edge_on_scale));
    return {rounded(hn::Mul(share, hn::Mul(by_slant, hn::Mul(trust, trust)))), samplesOf(distance),
            hn::Gt(closeness, all(0))};
  }

 private:
  static hn::Vec<Floats> fiveBitsOf(hn::Vec<Words> bits) {
    return hn::ConvertTo(kF, hn::BitCast(kI, hn::And(bits, hn::Set(kU, 31))));
  }
  static hn::Vec<Floats> depthOf(hn::Vec<Words> pixel) {
    return hn::BitCast(kF, hn::Or(hn::ShiftRight<4>(pixel), hn::Set(kU, 0x40000000)));
  }

  BlockKernel kernel_;
};

/// As the functions of depth_rule.h.
class ConstantLanes {
 public:
  /// A stored depth has no bound, and some renderers give the sky one of 1e10.
  static constexpr float kBeyond = std::numeric_limits<float>::infinity();

  ConstantLanes(const DepthView& view, Int3 /*block*/)
      : min_raw_(view.min_raw),
        max_raw_(view.max_raw),
        samples_per_raw_(view.samples_per_raw),
        seen_limit_(view.seen_limit),
        confidence_(view.confidence) {}

  [[nodiscard]] hn::Mask<Floats> makesSeen(hn::Vec<Words> reading, hn::Vec<Floats> z) const {
    const auto distance = distanceOf(hn::BitCast(kF, reading), z);
    return hn::And(hn::Ge(distance, all(kBehindLimit)), hn::Le(distance, all(seen_limit_)));
  }

  [[nodiscard]] Samples sampleOf(hn::Vec<Words> reading, hn::Vec<Floats> z,
                                 const uint32_t* places) const {
    const auto distance = distanceOf(hn::BitCast(kF, reading), z);
    const auto takes_sample = hn::RebindMask(kI, hn::Ge(distance, all(kBehindLimit)));
    return {hn::IfThenElseZero(takes_sample, weightsAt(places)), samplesOf(distance),
            hn::Le(distance, all(kSampleLimit))};
  }

 private:
  [[nodiscard]] hn::Vec<Floats> distanceOf(hn::Vec<Floats> raw, hn::Vec<Floats> z) const {
    return hn::IfThenElse(hn::And(hn::Ge(raw, all(min_raw_)), hn::Le(raw, all(max_raw_))),
                          hn::Sub(hn::Mul(raw, all(samples_per_raw_)), z), all(kNoDistance));
  }

  [[nodiscard]] hn::Vec<Ints> weightsAt(const uint32_t* places) const {
    if (confidence_ == nullptr) [[likely]]
      return hn::Set(kI, kFullWeight);
    HWY_ALIGN_MAX int32_t weights[kStepVoxels];
    for (size_t i = 0; i < hn::Lanes(kI); ++i)
      weights[i] = weightOfConfidence(confidence_[places[i]]);
    return hn::Load(kI, weights);
  }

  float min_raw_;
  float max_raw_;
  float samples_per_raw_;
  float seen_limit_;
  const uint8_t* confidence_;
};

/// What a batch's frames add to one block.
template <bool kColored>
class BlockSums {
 public:
  void add(size_t i, const Samples& taken) {
    addTo(weights_ + i, taken.weights);
    addTo(sums_ + i, hn::Mul(taken.weights, taken.samples));
  }

  void addColors(size_t i, const Samples& taken, hn::Vec<Words> colors) {
    static_assert(kWeightPerColorWeight == 4);
    const auto color = hn::BitCast(kI, colors);
    const auto counts = hn::AndNot(hn::Eq(hn::ShiftRight<24>(color), hn::Zero(kI)),
                                   hn::RebindMask(kI, taken.take_color));
    const auto weight =
        hn::IfThenElseZero(counts, hn::ShiftRight<2>(hn::Add(taken.weights, hn::Set(kI, 3))));
    const auto add_channel = [&](int channel, hn::Vec<Ints> bits) HWY_ATTR {
      addTo(colors_[channel] + i, hn::Mul(hn::And(bits, hn::Set(kI, 255)), weight));
    };
    add_channel(0, color);
    add_channel(1, hn::ShiftRight<8>(color));
    add_channel(2, hn::ShiftRight<16>(color));
    addTo(colors_[3] + i, weight);
  }

  /// Adds the sums to the block, or with a `sign` of -1 takes them out, and starts again from 0.
  void moveTo(StoredBlock& block, int sign, BlockStore& store) {
    if (!hasAny(weights_)) return;
    Voxel* HWY_RESTRICT const voxels = store.voxelsOf(block);
    for (int i = 0; i < kBlockVoxels; ++i) {
      const Voxel added = makeVoxel(std::exchange(sums_[i], 0), std::exchange(weights_[i], 0));
      voxels[i] += sign > 0 ? added : 0 - added;
    }
    if constexpr (kColored) {
      if (hasAny(colors_[3])) moveColorsTo(store.colorsOf(block), sign);
    }
  }

 private:
  static void addTo(int32_t* sums, hn::Vec<Ints> values) {
    hn::Store(hn::Add(hn::Load(kI, sums), values), kI, sums);
  }
  static bool hasAny(const int32_t (&weights)[kBlockVoxels]) {
    auto any = hn::Zero(kI);
    for (size_t i = 0; i < kBlockVoxels; i += hn::Lanes(kI))
      any = hn::Or(any, hn::Load(kI, weights + i));
    return !hn::AllTrue(kI, hn::Eq(any, hn::Zero(kI)));
  }

  void moveColorsTo(ColorVoxel* HWY_RESTRICT colors, int sign) {
    for (int i = 0; i < kBlockVoxels; ++i) {
      const auto sum = [&](int channel) { return sign * std::exchange(colors_[channel][i], 0); };
      colors[i].red += sum(0);
      colors[i].green += sum(1);
      colors[i].blue += sum(2);
      colors[i].weight += sum(3);
    }
  }

  HWY_ALIGN_MAX int32_t sums_[kBlockVoxels]{};
  HWY_ALIGN_MAX int32_t weights_[kBlockVoxels]{};
  HWY_ALIGN_MAX int32_t colors_[kColored ? 4 : 1][kBlockVoxels]{};
};

/// Takes blocks through their frames. Three sights are under way at once, in one loop: one's pixels
/// are prefetched, one's are fetched, and one adds its samples. The memory, the scalar units and
/// the vector units then all have work at the same time.
template <typename Rule, typename Pixel>
class BlockUpdater {
 public:
  BlockUpdater(const PreparedView* frames, Pass pass, std::span<StoredBlock* const> blocks,
               BlockStore& store)
      : frames_(frames), pass_(pass), blocks_(blocks), store_(store) {}

  void run() {
    for (Sight<Pixel>* sight : {prefetched_, fetched_, current_}) {
      sight->frame = frames_;
      std::ranges::fill(sight->places, 0);
    }
    while (true) {
      std::swap(current_, fetched_);
      std::swap(fetched_, prefetched_);
      begin(*prefetched_);
      StoredBlock* const block = current_->block;
      if (block == nullptr && fetched_->block == nullptr && prefetched_->block == nullptr) return;
      if (block == nullptr || !apply(*current_)) whileLoading([](size_t /*i*/) {});
      if (block == nullptr || !current_->is_blocks_last) continue;
      sums_.moveTo(*block, pass_ == Pass::kRemove ? -1 : 1, store_);
      block->frames = 0;
      if (store_.isFull()) return;
    }
  }

 private:
  /// Projects the next block into its next frame.
  void begin(Sight<Pixel>& sight) {
    sight.block = blocks_.empty() ? nullptr : blocks_.front();
    if (sight.block == nullptr) return;
    if (frames_left_ == 0) frames_left_ = sight.block->frames;
    sight.frame = frames_ + lowestBit(frames_left_);
    frames_left_ &= frames_left_ - 1;
    sight.is_blocks_last = frames_left_ == 0;
    if (sight.is_blocks_last) blocks_ = blocks_.subspan(1);

    const Int3 key = unpackKey(sight.block->key);
    if (sight.frame->wholly_inside.holds(blockCentre(sight.frame->view, key))) {
      sight.template project<false>(key, Rule::kBeyond);
    } else {
      sight.template project<true>(key, Rule::kBeyond);
    }
  }

  /// Returns false, and loads nothing, if the frame does not change the block.
  bool apply(Sight<Pixel>& sight) {
    const DepthView& view = sight.frame->view;
    const Int3 key = unpackKey(sight.block->key);
    const Rule rule(view, key);
    const bool is_seen = !view.only_clears && sight.isSeenBy(rule);
    if (is_seen == (pass_ == Pass::kCarve)) return false;
    if (view.clipped && mayBeClipped(view, key) && !sight.clip(key, Rule::kBeyond)) return false;
    whileLoading([&](size_t i) HWY_ATTR {
      const auto [readings, colors] = sight.wordsAt(i);
      const Samples taken =
          rule.sampleOf(readings, hn::Load(kF, sight.depths + i), sight.places + i);
      sums_.add(i, taken);
      if constexpr (kHasColor<Pixel>) sums_.addColors(i, taken, colors);
    });
    return true;
  }

  /// Calls `work(i)` for each vector of a block, and meanwhile loads for the two later sights.
  template <typename Work>
  void whileLoading(const Work& work) {
    const Pixel* const far_image = prefetched_->image();
    const uint32_t* const far_places = prefetched_->places;
    const Pixel* const image = fetched_->image();
    const uint32_t* const places = fetched_->places;
    // Plain loads and stores beat the gather instructions of most processors. `volatile` keeps the
    // compiler from packing the values into vectors first, which is slower still.
    volatile Pixel* const pixels = fetched_->pixels;
    for (size_t first = 0; first < kBlockVoxels; first += kStepVoxels) {
#pragma GCC unroll 16
      for (size_t i = 0; i < kStepVoxels; ++i) {
        prefetchLine(far_image + far_places[first + i]);
        pixels[first + i] = image[places[first + i]];
      }
#pragma GCC unroll 4
      for (size_t i = 0; i < kStepVoxels; i += hn::Lanes(kF)) work(first + i);
    }
  }

  const PreparedView* frames_;
  Pass pass_;
  std::span<StoredBlock* const> blocks_;
  BlockStore& store_;
  /// The frames of the first of `blocks_` that are still to begin, or 0 if none has begun.
  uint64_t frames_left_ = 0;
  Sight<Pixel> sights_[3];
  Sight<Pixel>* prefetched_ = sights_;
  Sight<Pixel>* fetched_ = sights_ + 1;
  Sight<Pixel>* current_ = sights_ + 2;
  BlockSums<kHasColor<Pixel>> sums_;
};

template <typename Rule, typename Pixel>
HWY_NOINLINE HWY_FLATTEN void updateBy(const PreparedView* frames, Pass pass,
                                       std::span<StoredBlock* const> blocks, BlockStore& store) {
  BlockUpdater<Rule, Pixel>(frames, pass, blocks, store).run();
}

void applyFrames(const PreparedView* frames, Pass pass, std::span<StoredBlock* const> blocks,
                 BlockStore& store) {
  const DepthView& view = frames->view;
  if (frames->pairs != nullptr) {
    view.by_sensor ? updateBy<SensorLanes, uint64_t>(frames, pass, blocks, store)
                   : updateBy<ConstantLanes, uint64_t>(frames, pass, blocks, store);
  } else if (view.by_sensor) {
    updateBy<SensorLanes, SensorPixel>(frames, pass, blocks, store);
  } else if (view.type == DepthType::kUint16) {
    updateBy<ConstantLanes, uint16_t>(frames, pass, blocks, store);
  } else {
    updateBy<ConstantLanes, uint32_t>(frames, pass, blocks, store);
  }
}

HWY_FLATTEN void pairUp(const DepthView& shared_view, uint32_t* pairs) {
  const DepthView view = shared_view;
  // The readings lie in the upper half of the pairs, so none is overwritten before it is read.
  uint32_t* const readings = view.sensor.pixels;
  const size_t count = pixelCount(view);
  for (size_t i = 0; i < count && !view.by_sensor; ++i)
    readings[i] = bitsOf(rawAt(view, static_cast<int>(i)));
  size_t i = 0;
  for (; view.colors != nullptr && i + hn::Lanes(kU) <= count; i += hn::Lanes(kU)) {
    hn::StoreInterleaved2(hn::LoadU(kU, readings + i), hn::LoadU(kU, view.colors + i), kU,
                          pairs + 2 * i);
  }
  for (; i < count; ++i) {
    pairs[2 * i] = readings[i];
    pairs[2 * i + 1] = view.colors != nullptr ? view.colors[i] : 0;
  }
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

PreparedView::PreparedView(const DepthView& frame, uint32_t* room, bool colored)
    : view(frame),
      image(colored || frame.by_sensor ? room : frame.depth),
      pairs(colored ? room : nullptr),
      wholly_inside(whollyInside(frame)) {
  view.sensor.pixels = room + (colored ? pixelCount(view) : 0);
  for (int axis = 0; axis < 3; ++axis) {
    for (int i = 0; i < kSliceVoxels; ++i) {
      column_offsets[axis][i] = columnOffset(view, i % kBlockSide, i / kBlockSide)[axis];
    }
    for (int z = 0; z < kBlockSide; ++z) slice_offsets[axis][z] = sliceOffset(view, z)[axis];
  }
}

HWY_EXPORT(pairUp);
HWY_EXPORT(applyFrames);

void PreparedView::pairWithColors() const {
  if (pairs != nullptr) HWY_DYNAMIC_DISPATCH(pairUp)(view, pairs);
}

void updateBlocks(const PreparedView* frames, Pass pass, std::span<StoredBlock* const> blocks,
                  BlockStore& store) {
  HWY_DYNAMIC_DISPATCH(applyFrames)(frames, pass, blocks, store);
}

}  // namespace tsdf
#endif
