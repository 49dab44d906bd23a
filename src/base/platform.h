#pragma once

// Everything that needs the operating system beyond the standard library.

#include <array>
#include <cstddef>
#include <cstdio>

#include "base/text.h"

namespace tsdf::platform {

/// Zeroed memory that starts on a page, in huge pages where it is large. Throws std::bad_alloc.
void* allocatePages(size_t bytes);
void freePages(void* pages, size_t bytes) noexcept;

/// What this process could still take, with its container's limit counted.
size_t availableMemoryBytes();
size_t peakMemoryBytes();

/// Like std::fopen, for any file name.
std::FILE* openFile(const Path& path, const char* mode);
bool seekFile(std::FILE* file, std::uint64_t offset);
/// Waits until the file's content would survive a power cut.
bool syncFile(std::FILE* file);

/// The folder of the program or shared library that holds this code.
Path codeFolder();
/// Loads a shared library for good and finds a function in it. Throws ResourceError.
void* loadFunction(const Path& library, const char* name);

/// While one lives, a first Ctrl-C or request to terminate is only noted. A second ends the
/// process.
class InterruptGuard {
 public:
  InterruptGuard();
  InterruptGuard(const InterruptGuard&) = delete;
  InterruptGuard& operator=(const InterruptGuard&) = delete;
  ~InterruptGuard();

  static bool interrupted();

 private:
  std::array<void (*)(int), 2> earlier_handlers_{};
};

bool errorStreamIsTerminal();
int processId();

}  // namespace tsdf::platform
