#include <cuda.h>
#include <utility>

#include "cuda/growing_memory.cuh"
#include "tsdf/errors.h"

namespace tsdf::cuda {
namespace {

/// The runtime finds the driver's functions, so that the program starts where there is no driver.
template <typename Function>
class DriverFunction {
 public:
  explicit DriverFunction(const char* name) {
#if CUDART_VERSION >= 12050
    check(cudaGetDriverEntryPointByVersion(name, &address_, 12000, cudaEnableDefault), "starting");
#else
    check(cudaGetDriverEntryPoint(name, &address_, cudaEnableDefault), "starting");
#endif
  }

  template <typename... Arguments>
  CUresult operator()(Arguments... arguments) const {
    return reinterpret_cast<Function*>(address_)(arguments...);
  }

 private:
  void* address_ = nullptr;
};

struct Driver {
  DriverFunction<decltype(cuDeviceGetAttribute)> attribute{"cuDeviceGetAttribute"};
  DriverFunction<decltype(cuMemAddressFree)> free_range{"cuMemAddressFree"};
  DriverFunction<decltype(cuMemAddressReserve)> reserve_range{"cuMemAddressReserve"};
  DriverFunction<decltype(cuMemCreate)> create{"cuMemCreate"};
  DriverFunction<decltype(cuMemGetAllocationGranularity)> granularity{
      "cuMemGetAllocationGranularity"};
  DriverFunction<decltype(cuMemMap)> map{"cuMemMap"};
  DriverFunction<decltype(cuMemRelease)> release{"cuMemRelease"};
  DriverFunction<decltype(cuMemSetAccess)> set_access{"cuMemSetAccess"};
  DriverFunction<decltype(cuMemUnmap)> unmap{"cuMemUnmap"};
};

const Driver& driver() {
  static const Driver functions;
  return functions;
}

// The driver and the runtime number their errors alike.
void checkDriver(CUresult result) { check(static_cast<cudaError_t>(result), "taking memory"); }

CUmemAllocationProp memoryOn(int device) {
  CUmemAllocationProp kind{};
  kind.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  kind.location = {CU_MEM_LOCATION_TYPE_DEVICE, device};
  return kind;
}

}  // namespace

bool canMapMemory() {
  int device = 0;
  int can = 0;
  check(cudaGetDevice(&device), "starting");
  checkDriver(
      driver().attribute(&can, CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED, device));
  return can != 0;
}

void GrowingMemory::growTo(size_t bytes) {
  if (bytes <= bytes_) return;
  const CUmemAllocationProp kind = memoryOn(stream_.device());
  size_t granule = 0;
  checkDriver(driver().granularity(&granule, &kind, CU_MEM_ALLOC_GRANULARITY_MINIMUM));
  Piece piece{0, roundUp(bytes - bytes_, granule)};
  if (bytes_ + piece.bytes > range_bytes_) moveToRange(16 * (bytes_ + piece.bytes));
  const auto create = [&] { return driver().create(&piece.handle, piece.bytes, &kind, 0); };
  if (create() != CUDA_SUCCESS) {
    // The memory that the pool has cached counts as free.
    stream_.trim();
    checkDriver(create());
  }
  try {
    map(piece, address_ + bytes_);
  } catch (const ResourceError&) {
    driver().release(piece.handle);
    throw;
  }
  pieces_.push_back(piece);
  stream_.countMapped(static_cast<ptrdiff_t>(piece.bytes));
  stream_.clear(as<std::byte>() + std::exchange(bytes_, bytes_ + piece.bytes), piece.bytes);
}

void GrowingMemory::release() noexcept {
  leaveRange();
  for (const Piece& piece : std::exchange(pieces_, {})) driver().release(piece.handle);
  stream_.countMapped(-static_cast<ptrdiff_t>(bytes_));
  address_ = range_bytes_ = bytes_ = 0;
}

void GrowingMemory::moveToRange(size_t bytes) {
  CUdeviceptr range = 0;
  checkDriver(driver().reserve_range(&range, bytes, 0, 0, 0));
  leaveRange();
  address_ = range;
  range_bytes_ = bytes;
  for (const Piece& piece : pieces_) map(piece, std::exchange(range, range + piece.bytes));
}

void GrowingMemory::map(const Piece& piece, uintptr_t address) const {
  const CUmemAccessDesc access{memoryOn(stream_.device()).location,
                               CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  checkDriver(driver().map(address, piece.bytes, 0, piece.handle, 0));
  checkDriver(driver().set_access(address, piece.bytes, &access, 1));
}

void GrowingMemory::leaveRange() const noexcept {
  if (range_bytes_ == 0) return;
  cudaStreamSynchronize(stream_.get());
  if (bytes_ > 0) driver().unmap(address_, bytes_);
  driver().free_range(address_, range_bytes_);
}

}  // namespace tsdf::cuda
