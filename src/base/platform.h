#pragma once

// Everything that needs the operating system beyond the standard library. A function on files that
// returns false or null has set errno.

#include <cstddef>
#include <cstdio>

#include "base/text.h"

namespace tsdf::platform {

/// Zeroed memory that starts on a page, in huge pages where it is large. Throws std::bad_alloc.
void* allocatePages(size_t bytes);
void freePages(void* pages, size_t bytes) noexcept;

constexpr size_t kHugePageBytes = size_t{2} << 20;
/// Memory of over half a huge page is rounded up to whole ones: they fault in far faster.
constexpr size_t pageBytes(size_t bytes) {
  if (bytes <= kHugePageBytes / 2) return bytes > 0 ? bytes : 1;
  return (bytes + kHugePageBytes - 1) / kHugePageBytes * kHugePageBytes;
}

/// The memory that this process could still take, within its container's limit.
size_t availableMemoryBytes();
/// The address space left under a limit such as `ulimit -v`. This call is quick.
size_t freeAddressSpaceBytes();
size_t residentMemoryBytes();
size_t peakMemoryBytes();
/// Gives the system the memory that the heap is keeping for later.
void trimHeap();

/// Like std::fopen, for any file name.
std::FILE* openFile(const Path& path, const char* mode);
/// A new file to read and write, which is gone once it is closed or the process is killed.
std::FILE* openScratchFile(const Path& path);
/// A new file to write, which has no name until nameFile(). Null where that cannot be had.
std::FILE* openUnnamedFile(const Path& folder);
bool nameFile(std::FILE* file, const Path& path);

bool seekFile(std::FILE* file, std::uint64_t offset);
/// These bypass the stream's buffer. Many threads may call them at once.
bool readFileAt(std::FILE* file, std::uint64_t offset, void* bytes, size_t count);
bool writeFileAt(std::FILE* file, std::uint64_t offset, const void* bytes, size_t count);
/// Lets the system fetch these bytes while the caller does other work.
void prefetchFileAt(std::FILE* file, std::uint64_t offset, size_t count);
/// Waits until the file's content would survive a power cut.
bool syncFile(std::FILE* file);
/// Waits until the names in a folder would survive a power cut, where the system can.
void syncFolder(const Path& folder);
/// False if another process has locked the file. The lock lasts until the file is closed.
bool lockFile(std::FILE* file);

/// The folder of the program or shared library that holds this code.
Path codeFolder();
/// Loads a shared library for good and finds a function in it. Throws ResourceError.
void* loadFunction(const Path& library, const char* name);

int processId();

}  // namespace tsdf::platform
