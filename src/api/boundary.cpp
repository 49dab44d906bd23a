#include "api/boundary.h"

#include <tbb/task_arena.h>
#include <tbb/task_group.h>

#include "tsdf/errors.h"

namespace tsdf {

void runForCaller(const std::function<void()>& body) {
  try {
    tbb::this_task_arena::isolate([&] {
      tbb::task_group_context uncancelled(tbb::task_group_context::isolated);
      // This runs it on the calling thread, whose current GPU counts.
      tbb::task_group(uncancelled).run_and_wait(body);
    });
  } catch (const std::bad_alloc&) {
    throw ResourceError("there is not enough memory. Use larger voxels, or no colour.");
  }
}

}  // namespace tsdf
