#pragma once

// A caller's images and clouds as raw frames.

#include "sensor/raw_frame.h"
#include "volume/frames/array_checks.h"

namespace tsdf {

/// The image's depths as they lie, with no colour and no pose. Nothing is checked.
DepthFrame depthsOf(const DepthImage& image);
ColorSource colorSource(const uint8_t* bytes, ColorFormat format);
/// Throws InputError for a count or a range that no cloud can have.
void requireValid(const PointCloud& cloud);

/// Whether the frame needs a step that only prepare() has.
bool needsPreparing(const DepthImage& image);
bool needsPreparing(const PointCloud& cloud);

/// These check the arrays, and copy them to the host. `gpu` is null for a volume on the CPU. An
/// image's own size must have been checked. They throw InputError.
RawFrame rawFrameOf(const DepthImage& image, DeviceAccess* gpu);
RawFrame rawFrameOf(const PointCloud& cloud, DeviceAccess* gpu);

Preparation preparationOf(const DepthImage& image);
/// Prepares a caller's cloud whose points have times, and returns the scan in `loaded`.
const LoadedScan& prepareCloud(RawFrame& raw, DepthRange range, Purpose purpose,
                               LoadedFrame& loaded);

}  // namespace tsdf
