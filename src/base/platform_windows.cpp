#include "base/platform.h"

// clang-format off
#include <windows.h>
#include <psapi.h>
// clang-format on
#include <fcntl.h>
#include <io.h>
#include <malloc.h>
#include <share.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <system_error>

#include "tsdf/errors.h"

namespace tsdf::platform {
namespace {

// NOLINTNEXTLINE(performance-no-int-to-ptr): the C library gives a handle as an integer.
HANDLE handleOf(std::FILE* file) { return reinterpret_cast<HANDLE>(_get_osfhandle(_fileno(file))); }

OVERLAPPED positionAt(std::uint64_t offset) {
  OVERLAPPED position{};
  position.Offset = static_cast<DWORD>(offset);
  position.OffsetHigh = static_cast<DWORD>(offset >> 32);
  return position;
}

int errnoOf(DWORD error) {
  if (error == ERROR_DISK_FULL || error == ERROR_HANDLE_DISK_FULL) return ENOSPC;
  return error == ERROR_ACCESS_DENIED ? EACCES : EIO;
}

/// Calls ReadFile or WriteFile until all is done.
template <typename Byte, typename Transfer>
bool transferAt(std::FILE* file, std::uint64_t offset, Byte* bytes, size_t count,
                Transfer transfer) {
  constexpr size_t kMostBytes = size_t{1} << 30;
  for (size_t done = 0; done < count;) {
    OVERLAPPED position = positionAt(offset + done);
    const auto wanted = static_cast<DWORD>(std::min(count - done, kMostBytes));
    DWORD moved = 0;
    const bool worked = transfer(handleOf(file), bytes + done, wanted, &moved, &position) != 0;
    if (!worked || moved == 0) {
      errno = worked ? EIO : errnoOf(GetLastError());
      return false;
    }
    done += moved;
  }
  return true;
}

PROCESS_MEMORY_COUNTERS memoryCounters() {
  PROCESS_MEMORY_COUNTERS counters{};
  K32GetProcessMemoryInfo(GetCurrentProcess(), &counters, sizeof(counters));
  return counters;
}

/// A job object is what limits a container.
size_t freeBytesInJob() {
  JOBOBJECT_EXTENDED_LIMIT_INFORMATION job{};
  QueryInformationJobObject(nullptr, JobObjectExtendedLimitInformation, &job, sizeof(job), nullptr);
  const DWORD flags = job.BasicLimitInformation.LimitFlags;
  size_t limit = SIZE_MAX;
  if ((flags & JOB_OBJECT_LIMIT_JOB_MEMORY) != 0) limit = job.JobMemoryLimit;
  if ((flags & JOB_OBJECT_LIMIT_PROCESS_MEMORY) != 0) {
    limit = std::min<size_t>(limit, job.ProcessMemoryLimit);
  }
  return limit - std::min<size_t>(limit, memoryCounters().PagefileUsage);
}

}  // namespace

// Large pages need a privilege that users seldom have.
void* allocatePages(size_t bytes) {
  void* pages = VirtualAlloc(nullptr, pageBytes(bytes), MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
  if (pages == nullptr) throw std::bad_alloc();
  return pages;
}

void freePages(void* pages, size_t /*bytes*/) noexcept { VirtualFree(pages, 0, MEM_RELEASE); }

size_t availableMemoryBytes() {
  MEMORYSTATUSEX status{};
  status.dwLength = sizeof(status);
  GlobalMemoryStatusEx(&status);
  return std::min<size_t>(status.ullAvailPhys, freeBytesInJob());
}

size_t freeAddressSpaceBytes() { return SIZE_MAX; }

size_t residentMemoryBytes() { return memoryCounters().WorkingSetSize; }

size_t peakMemoryBytes() { return memoryCounters().PeakWorkingSetSize; }

void trimHeap() { _heapmin(); }

std::FILE* openFile(const Path& path, const char* mode) {
  const std::wstring wide_mode(mode, mode + std::strlen(mode));
  return _wfsopen(path.c_str(), wide_mode.c_str(), _SH_DENYNO);
}

std::FILE* openScratchFile(const Path& path) {
  constexpr int kFlags = _O_CREAT | _O_EXCL | _O_RDWR | _O_BINARY | _O_TEMPORARY | _O_NOINHERIT;
  const int descriptor = _wsopen(path.c_str(), kFlags, _SH_DENYNO, _S_IREAD | _S_IWRITE);
  if (descriptor < 0) return nullptr;
  std::FILE* file = _fdopen(descriptor, "w+b");
  if (file == nullptr) _close(descriptor);
  return file;
}

// Windows has no unnamed files.
std::FILE* openUnnamedFile(const Path& /*folder*/) {
  errno = ENOTSUP;
  return nullptr;
}

bool nameFile(std::FILE* /*file*/, const Path& /*path*/) {
  errno = ENOTSUP;
  return false;
}

bool seekFile(std::FILE* file, std::uint64_t offset) {
  return _fseeki64(file, static_cast<std::int64_t>(offset), SEEK_SET) == 0;
}

bool readFileAt(std::FILE* file, std::uint64_t offset, void* bytes, size_t count) {
  return transferAt(file, offset, static_cast<char*>(bytes), count, ReadFile);
}

bool writeFileAt(std::FILE* file, std::uint64_t offset, const void* bytes, size_t count) {
  return transferAt(file, offset, static_cast<const char*>(bytes), count, WriteFile);
}

// Windows takes no hint to prefetch.
void prefetchFileAt(std::FILE* /*file*/, std::uint64_t /*offset*/, size_t /*count*/) {}

bool syncFile(std::FILE* file) { return _commit(_fileno(file)) == 0; }

// Windows documents no way to sync a folder.
void syncFolder(const Path& /*folder*/) {}

bool lockFile(std::FILE* file) {
  // A lock also bars reading, so it goes on a byte that no file reaches.
  OVERLAPPED position = positionAt(std::uint64_t{1} << 62);
  constexpr DWORD kFlags = LOCKFILE_EXCLUSIVE_LOCK | LOCKFILE_FAIL_IMMEDIATELY;
  if (LockFileEx(handleOf(file), kFlags, 0, 1, 0, &position) != 0) return true;
  // Some file systems have no locks.
  if (GetLastError() != ERROR_LOCK_VIOLATION) return true;
  errno = EWOULDBLOCK;
  return false;
}

Path codeFolder() {
  static const wchar_t here = 0;
  HMODULE module = nullptr;
  GetModuleHandleExW(
      GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT, &here,
      &module);
  constexpr DWORD kLongestPath = 32768;
  std::wstring name(kLongestPath, 0);
  name.resize(GetModuleFileNameW(module, name.data(), kLongestPath));
  return Path(name).parent_path();
}

void* loadFunction(const Path& library, const char* name) {
  // The libraries that it needs are looked for beside it, and on PATH.
  const Path path = library.lexically_normal().make_preferred();
  const HMODULE module = LoadLibraryExW(path.c_str(), nullptr, LOAD_WITH_ALTERED_SEARCH_PATH);
  const FARPROC function = module != nullptr ? GetProcAddress(module, name) : nullptr;
  if (function == nullptr) {
    const std::string reason = std::system_category().message(static_cast<int>(GetLastError()));
    throw ResourceError(concat(library, ": cannot be loaded: ", reason,
                               ". Put the DLLs that it needs beside it or on PATH."));
  }
  return reinterpret_cast<void*>(function);
}

int processId() { return static_cast<int>(GetCurrentProcessId()); }

}  // namespace tsdf::platform
