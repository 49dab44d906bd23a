#pragma once

// Everything that needs the operating system beyond the standard library. A function on files that
// returns false or null has set errno.

#include <cstddef>
#include <cstdio>
#include <optional>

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

// The limits that containers, systemd and batch systems set through Linux's control groups, in
// version 1 or 2. Other systems lack the files, and so have no limits.

/// The number after `label` in a file of /proc or /sys, or its first number if `label` is empty.
std::optional<size_t> readNumber(const Path& path, std::string_view label = {});

/// What this process may still take before its group is throttled or killed, or SIZE_MAX. `root` is
/// the folder that holds proc and sys.
size_t freeBytesInControlGroups(const Path& root = "/");
/// The CPU quota of this process in cores, rounded up, or SIZE_MAX.
size_t coresInControlGroups(const Path& root = "/");

}  // namespace tsdf::platform
