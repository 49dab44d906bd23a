#include "api/boundary.h"

#include <tbb/task_arena.h>
#include <tbb/task_group.h>

#include <string_view>

#include "tsdf/errors.h"

namespace tsdf {
namespace {

struct Rewording {
  std::string_view program;
  std::string_view library;
};

// Each has the words around its option, so that a file's name is not taken for one.
constexpr Rewording kRewordings[] = {{", or mesh a stored volume in pieces with --bounds", ""},
                                     {"Set --gpu-memory to less than is free, or use --backend cpu",
                                      "Use larger voxels, no colour or the CPU"},
                                     {". --backend cpu gives", ". The CPU back end gives"},
                                     {"a larger --voxel", "a larger voxel size"},
                                     {"a smaller --max-depth", "a shorter range"},
                                     {"such as --voxel ", "such as "},
                                     {"such as --truncation ", "such as "},
                                     {"Use fewer, as in --frames ::10", "Use fewer"},
                                     {"Give --intrinsics", "Give the intrinsics"},
                                     {"Use --decimate, or write", "Write"},
                                     {"; `mesh` and `export` convert it", ", or save the mesh"},
                                     {"Make one with --volume", "Make one by saving a volume"}};

}  // namespace

std::string inLibraryWords(std::string message) {
  for (const auto& [program, library] : kRewordings) {
    const size_t at = message.rfind(program);
    if (at != std::string::npos) message.replace(at, program.size(), library);
  }
  return message;
}

void runForCaller(const std::function<void()>& body) {
  try {
    tbb::this_task_arena::isolate([&] {
      tbb::task_group_context uncancelled(tbb::task_group_context::isolated);
      // This runs it on the calling thread, whose current GPU counts.
      tbb::task_group(uncancelled).run_and_wait(body);
    });
  } catch (const InputError& error) {
    throw InputError(inLibraryWords(error.what()));
  } catch (const ResourceError& error) {
    throw ResourceError(inLibraryWords(error.what()));
  } catch (const std::bad_alloc&) {
    throw ResourceError("there is not enough memory. Use larger voxels, or no colour.");
  }
}

}  // namespace tsdf
