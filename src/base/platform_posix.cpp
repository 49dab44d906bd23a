#include "base/platform.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>
#ifdef __GLIBC__
#include <malloc.h>
#endif
#ifdef __linux__
#include <sys/auxv.h>
#endif

#include <algorithm>
#include <cerrno>
#include <fstream>

#include "tsdf/errors.h"

namespace tsdf::platform {
namespace {

/// Calls pread or pwrite until all is done.
template <typename Byte, typename Transfer>
bool transferAt(std::FILE* file, std::uint64_t offset, Byte* bytes, size_t count,
                Transfer transfer) {
  for (size_t done = 0; done < count;) {
    const ssize_t moved =
        transfer(fileno(file), bytes + done, count - done, static_cast<off_t>(offset + done));
    if (moved == 0) errno = EIO;
    if (moved <= 0 && errno != EINTR) return false;
    done += std::max<ssize_t>(moved, 0);
  }
  return true;
}

Path linkTo(int descriptor) { return concat("/proc/self/fd/", descriptor); }

}  // namespace

void* allocatePages(size_t bytes) {
  const size_t size = pageBytes(bytes);
  const size_t slack = size >= kHugePageBytes ? kHugePageBytes : 0;
  void* mapped =
      mmap(nullptr, size + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) throw std::bad_alloc();
  if (slack == 0) return mapped;

  const size_t lead = (slack - reinterpret_cast<uintptr_t>(mapped) % slack) % slack;
  char* pages = static_cast<char*>(mapped) + lead;
  if (lead > 0) munmap(mapped, lead);
  munmap(pages + size, slack - lead);
#ifdef MADV_HUGEPAGE
  madvise(pages, size, MADV_HUGEPAGE);
#endif
  return pages;
}

void freePages(void* pages, size_t bytes) noexcept { munmap(pages, pageBytes(bytes)); }

size_t availableMemoryBytes() {
  const auto installed = static_cast<size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  const auto free_kb = readNumber("/proc/meminfo", "MemAvailable:");
  return std::min(
      {free_kb ? *free_kb * 1024 : installed, freeBytesInControlGroups(), freeAddressSpaceBytes()});
}

size_t freeAddressSpaceBytes() {
  rlimit limit{};
  if (getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return SIZE_MAX;
  const size_t mapped = readNumber("/proc/self/statm").value_or(0) * sysconf(_SC_PAGESIZE);
  return limit.rlim_cur - std::min<size_t>(limit.rlim_cur, mapped);
}

size_t residentMemoryBytes() {
  size_t mapped_pages = 0;
  size_t resident_pages = 0;
  std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages;
  return resident_pages * sysconf(_SC_PAGESIZE);
}

size_t peakMemoryBytes() { return readNumber("/proc/self/status", "VmHWM:").value_or(0) * 1024; }

void trimHeap() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

std::FILE* openFile(const Path& path, const char* mode) { return std::fopen(path.c_str(), mode); }

std::FILE* openScratchFile(const Path& path) {
  if (std::FILE* file = openUnnamedFile(path.parent_path())) return file;
  std::FILE* file = openFile(path, "w+bx");
  if (file != nullptr) unlink(path.c_str());
  return file;
}

std::FILE* openUnnamedFile([[maybe_unused]] const Path& folder) {
#ifdef O_TMPFILE
  const int descriptor = open(folder.empty() ? "." : folder.c_str(), O_TMPFILE | O_RDWR, 0666);
  if (descriptor < 0) return nullptr;
  std::FILE* file =
      access(linkTo(descriptor).c_str(), F_OK) == 0 ? fdopen(descriptor, "w+b") : nullptr;
  if (file != nullptr) return file;
  close(descriptor);
#endif
  return nullptr;
}

bool nameFile(std::FILE* file, const Path& path) {
  return linkat(AT_FDCWD, linkTo(fileno(file)).c_str(), AT_FDCWD, path.c_str(),
                AT_SYMLINK_FOLLOW) == 0;
}

bool seekFile(std::FILE* file, std::uint64_t offset) {
  return fseeko(file, static_cast<off_t>(offset), SEEK_SET) == 0;
}

bool readFileAt(std::FILE* file, std::uint64_t offset, void* bytes, size_t count) {
  return transferAt(file, offset, static_cast<char*>(bytes), count, pread);
}

bool writeFileAt(std::FILE* file, std::uint64_t offset, const void* bytes, size_t count) {
  return transferAt(file, offset, static_cast<const char*>(bytes), count, pwrite);
}

void prefetchFileAt([[maybe_unused]] std::FILE* file, [[maybe_unused]] std::uint64_t offset,
                    [[maybe_unused]] size_t count) {
#ifdef POSIX_FADV_WILLNEED
  posix_fadvise(fileno(file), static_cast<off_t>(offset), static_cast<off_t>(count),
                POSIX_FADV_WILLNEED);
#endif
}

// Some file systems cannot sync at all.
bool syncFile(std::FILE* file) { return fsync(fileno(file)) == 0 || errno == EINVAL; }

void syncFolder(const Path& folder) {
  const int descriptor = open(folder.empty() ? "." : folder.c_str(), O_RDONLY);
  if (descriptor < 0) return;
  fsync(descriptor);
  close(descriptor);
}

// Some file systems have no locks, and there the call succeeds.
bool lockFile(std::FILE* file) {
  return flock(fileno(file), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

Path codeFolder() {
  // The loader knows a program only by the name it was started with, which may be a search of PATH.
  const auto here = reinterpret_cast<uintptr_t>(&codeFolder);
  std::ifstream maps("/proc/self/maps");
  uintptr_t from = 0;
  uintptr_t to = 0;
  char dash = 0;
  for (std::string rest; maps >> std::hex >> from >> dash >> to && std::getline(maps, rest);) {
    const size_t name = rest.find('/');
    if (here >= from && here < to && name != std::string::npos) {
      return Path(rest.substr(name)).parent_path();
    }
  }
  Dl_info info{};
  dladdr(reinterpret_cast<void*>(&codeFolder), &info);
  Path code = info.dli_fname != nullptr ? info.dli_fname : "";
#ifdef __linux__
  // A chroot may have no /proc, but the kernel still tells what that search found.
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  if (!code.has_parent_path()) code = reinterpret_cast<const char*>(getauxval(AT_EXECFN));
#endif
  return std::filesystem::weakly_canonical(std::filesystem::current_path() / code).parent_path();
}

void* loadFunction(const Path& library, const char* name) {
  void* handle = dlopen(library.c_str(), RTLD_LAZY | RTLD_LOCAL);
  void* function = handle != nullptr ? dlsym(handle, name) : nullptr;
  if (function == nullptr) {
    throw ResourceError(concat(library, ": cannot be loaded: ", dlerror(),
                               ". Install the library named there, or build tsdf_fuse again."));
  }
  return function;
}

int processId() { return getpid(); }

}  // namespace tsdf::platform
