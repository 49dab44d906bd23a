#include "api/volume_state.h"

#include <tbb/task_arena.h>
#include <tbb/task_group.h>

#include "base/parallel.h"
#include "volume/blocks/stream_adapters.h"

namespace tsdf {

void runForCaller(const std::function<void()>& body) {
  try {
    tbb::this_task_arena::isolate([&] {
      tbb::task_group_context uncancelled(tbb::task_group_context::isolated);
      // This runs the body on the calling thread, whose current GPU counts.
      tbb::task_group(uncancelled).run_and_wait(body);
    });
  } catch (const std::bad_alloc&) {
    throw ResourceError("there is not enough memory. Use larger voxels, or no colour.");
  } catch (const std::filesystem::filesystem_error& error) {
    const std::string text =
        concat(error.path1(), ": ", lowerCase(error.code().message()), ". Check the path.");
    if (error.code() == std::errc::no_space_on_device) throw ResourceError(text);
    throw InputError(text);
  }
}

MapOptions mapOptionsOf(BackendKind backend, const VolumeBudget& budget) {
  const auto is_set = [](const char* name, size_t bytes, size_t least) {
    if (bytes == 0 || bytes >= least) return bytes > 0;
    throw InputError(Message(Setting{name}, " is ", bytes, ". Give it in bytes, from ", least,
                             " up, or 0 for no limit."));
  };
  MapOptions options{backend};
  if (is_set("memory", budget.memory_bytes, kLeastMemoryBytes))
    options.memory = MemoryBudget::ofOwnBytes(budget.memory_bytes);
  if (is_set("gpu-memory", budget.gpu_memory_bytes, kLeastGpuMemoryBytes))
    options.gpu_memory_bytes = budget.gpu_memory_bytes;
  if (!budget.scratch.empty()) requireScratchFolder(budget.scratch);
  // The caller may change its working directory later. Most volumes never spill, so a system with
  // no folder for temporary files is no reason to refuse one.
  std::error_code error;
  options.scratch = budget.scratch.empty() ? std::filesystem::temp_directory_path(error)
                                           : std::filesystem::absolute(budget.scratch);
  return options;
}

Field fieldOf(Map& map) {
  const auto enter = [&map] { return map.gpu() != nullptr ? map.gpu()->enter() : nullptr; };
  const auto blocks = [&map, enter] {
    const std::shared_ptr<void> on_gpu = enter();
    return streamFrom([stream = map.blocks(), enter] {
      const std::shared_ptr<void> on_gpu_again = enter();
      return stream->next();
    });
  };
  return fieldOf(map.header(), blocks, 0);
}

VolumeState::VolumeState(std::unique_ptr<Map> map) : map_(std::move(map)) {
  runOnBackend([](Map& content) {
    content.reserve(streamBytes());
    content.loadIncluded();
  });
}

VolumeState& VolumeState::of(const Volume& volume) {
  if (!volume.state_) throw InputError("the volume was moved from. Assign another to it first.");
  return *volume.state_;
}

void VolumeState::withBoth(const Volume& first, void (VolumeState::*method)(const Call&),
                           const Volume& second, const std::function<void(Map&, Map&)>& call) {
  VolumeState& a = of(first);
  VolumeState& b = of(second);
  if (&a == &b) {
    (a.*method)([&](Map& map) { call(map, map); });
  } else if (std::less()(&a, &b)) {
    (a.*method)([&](Map& map_a) {
      b.read([&](Map& map_b) { a.runOnBackend([&](Map&) { call(map_a, map_b); }); });
    });
  } else {
    b.read([&](Map& map_b) { (a.*method)([&](Map& map_a) { call(map_a, map_b); }); });
  }
}

void VolumeState::runOnBackend(const Call& call) {
  withThreads(map_->memory().allowedThreads(threadCount()), [&] {
    const std::shared_ptr<void> on_gpu = map_->gpu() != nullptr ? map_->gpu()->enter() : nullptr;
    call(*map_);
  });
}

void VolumeState::change(const Call& call) {
  runForCaller([&] {
    const std::scoped_lock entrance(entrance_);
    const std::scoped_lock content(content_);
    runOnBackend(call);
  });
}

void VolumeState::peek(const Call& call) {
  runForCaller([&] {
    std::unique_lock entrance(entrance_);
    const std::shared_lock content(content_);
    entrance.unlock();
    map_->requireWhole();
    call(*map_);
  });
}

void VolumeState::read(const Call& call) {
  bool needs_to_be_alone = false;
  peek([&](Map& map) {
    needs_to_be_alone = map.movesBlocksToRead();
    if (needs_to_be_alone) return;
    const std::scoped_lock backend(backend_);
    runOnBackend(call);
  });
  if (needs_to_be_alone) change(call);
}

}  // namespace tsdf
