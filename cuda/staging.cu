#include "cuda/staging.cuh"

namespace tsdf::cuda {

void Staging::begin(size_t bytes, const Stream& work) {
  if (kViewBytes + bytes > memory_.size()) {
    memory_.reserve(kViewBytes + bytes, work);
    // Another stream is about to write to it.
    work.wait();
  }
  used_ = kViewBytes;
  sources_.clear();
  targets_.clear();
  sizes_.clear();
}

void* Staging::take(size_t bytes) {
  void* place = memory_.data() + used_;
  used_ += padded(bytes);
  return place;
}

const void* Staging::stage(const void* host, size_t bytes) {
  if (host == nullptr || bytes == 0) return nullptr;
  sources_.push_back(host);
  targets_.push_back(take(bytes));
  sizes_.push_back(bytes);
  return targets_.back();
}

void Staging::send(size_t view_bytes, const Stream& stream) {
  sources_.push_back(host_views_.get());
  targets_.push_back(memory_.data());
  sizes_.push_back(view_bytes);
#if CUDART_VERSION >= 13000
  // Separate copies each leave the bus idle for a few microseconds.
  cudaMemcpyAttributes attributes{};
  attributes.srcAccessOrder = cudaMemcpySrcAccessOrderStream;
  size_t first = 0;
  check(cudaMemcpyBatchAsync(targets_.data(), sources_.data(), sizes_.data(), sizes_.size(),
                             &attributes, &first, 1, stream.get()),
        "uploading");
#else
  for (size_t i = 0; i < sizes_.size(); ++i) stream.copy(targets_[i], sources_[i], sizes_[i]);
#endif
  sent_.record(stream);
}

}  // namespace tsdf::cuda
