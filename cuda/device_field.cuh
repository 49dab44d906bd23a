#pragma once

#include "cuda/block_table.cuh"
#include "rules/live/clearance.h"
#include "rules/sampling.h"

namespace tsdf::cuda {

/// What is inside a DeviceView.
struct DeviceField {
  SampleGrid grid;
  BlockTable table;
};
static_assert(sizeof(DeviceField) <= sizeof(DeviceView));

/// What is inside a ClearanceView.
struct DeviceClearance {
  ClearanceField field;
  BlockTable table;
};
static_assert(sizeof(DeviceClearance) <= sizeof(ClearanceView));

/// Takes points from the host to the GPU, part by part, and brings back what `launch(part,
/// answers)` queues for them.
template <typename Answer, typename Launch>
void answerFromHost(const PointBatch& batch, Answer* host_answers, const Stream& stream,
                    const Launch& launch) {
  const size_t most = lesser(batch.count, size_t{1} << 20);
  const DeviceArray<std::byte> points(most * batch.pointBytes(), stream);
  const DeviceArray<Answer> answers(most, stream);
  const auto* from = static_cast<const std::byte*>(batch.points_m);
  for (size_t first = 0; first < batch.count; first += most) {
    const size_t count = lesser(most, batch.count - first);
    stream.copy(points.data(), from + first * batch.pointBytes(), count * batch.pointBytes());
    launch(PointBatch{points.data(), batch.doubles, count}, answers.data());
    stream.copy(host_answers + first, answers.data(), count * sizeof(Answer));
  }
}

}  // namespace tsdf::cuda
