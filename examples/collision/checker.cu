#include <memory>
#include <stdexcept>
#include <tsdf/device.cuh>

#include "checker.h"

namespace {

__global__ void testBalls(tsdf::ClearanceView field, tsdf::DeviceView volume, const Ball* balls,
                          size_t count, Contact* contacts) {
  const size_t i = size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i >= count) return;
  const Ball& ball = balls[i];
  const tsdf::Clearance clearance = tsdf::clearanceAt(field, ball.x_m, ball.y_m, ball.z_m);
  contacts[i] = {clearance, tsdf::sampleAt(volume, ball.x_m, ball.y_m, ball.z_m),
                 clearance.distance_m < ball.radius_m};
}

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

template <typename T>
std::shared_ptr<T> allocate(size_t count) {
  T* memory = nullptr;
  check(cudaMalloc(&memory, count * sizeof(T)));
  return {memory, cudaFree};
}

}  // namespace

std::vector<Contact> findContacts(const tsdf::ClearanceView& field, const tsdf::DeviceView& volume,
                                  const std::vector<Ball>& balls) {
  const size_t count = balls.size();
  const auto device_balls = allocate<Ball>(count);
  const auto device_contacts = allocate<Contact>(count);
  check(cudaMemcpy(device_balls.get(), balls.data(), count * sizeof(Ball), cudaMemcpyDefault));

  constexpr unsigned kThreads = 128;
  const auto groups = static_cast<unsigned>(count / kThreads + 1);
  testBalls<<<groups, kThreads>>>(field, volume, device_balls.get(), count, device_contacts.get());
  check(cudaGetLastError());

  std::vector<Contact> contacts(count);
  check(cudaMemcpy(contacts.data(), device_contacts.get(), count * sizeof(Contact),
                   cudaMemcpyDefault));
  return contacts;
}
