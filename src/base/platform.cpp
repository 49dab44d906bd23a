#include "base/platform.h"

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <fstream>
#include <limits>
#include <optional>

#include "tsdf/errors.h"

namespace tsdf::platform {
namespace {

constexpr size_t kHugePageBytes = size_t{2} << 20;

/// Memory of half a huge page or more is rounded up to whole ones: they fault in far faster.
size_t mappedBytes(size_t bytes) {
  if (bytes < kHugePageBytes / 2) return std::max<size_t>(bytes, 1);
  return (bytes + kHugePageBytes - 1) / kHugePageBytes * kHugePageBytes;
}

/// The number after `label` in a file of /proc or /sys, or its first number if `label` is empty.
std::optional<size_t> readNumber(const Path& path, std::string_view label = {}) {
  std::ifstream file(path);
  for (std::string word; !label.empty() && file >> word && word != label;) {
  }
  size_t number = 0;
  return file >> number ? std::optional(number) : std::nullopt;
}

size_t roomInControlGroups() {
  size_t room = std::numeric_limits<size_t>::max();
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const bool unified = line.starts_with("0::");
    if (!unified && line.find(":memory:") == std::string::npos) continue;
    const Path root = unified ? "/sys/fs/cgroup" : "/sys/fs/cgroup/memory";
    // A limit on any group above this one binds too.
    for (Path group = line.substr(line.find('/'));; group = group.parent_path()) {
      const Path folder = root / group.relative_path();
      const auto limit = readNumber(folder / (unified ? "memory.max" : "memory.limit_in_bytes"));
      const size_t used = readNumber(folder / "memory.stat", unified ? "anon" : "rss").value_or(0);
      if (limit) room = std::min(room, *limit - std::min(*limit, used));
      if (!group.has_relative_path()) break;
    }
  }
  return room;
}

constexpr std::array<int, 2> kInterrupts = {SIGINT, SIGTERM};
std::atomic<bool> interrupt_noted = false;

void noteInterrupt(int signal) {
  interrupt_noted = true;
  std::signal(signal, SIG_DFL);
}

}  // namespace

void* allocatePages(size_t bytes) {
  const size_t size = mappedBytes(bytes);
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

void freePages(void* pages, size_t bytes) noexcept { munmap(pages, mappedBytes(bytes)); }

size_t availableMemoryBytes() {
  const auto installed = static_cast<size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  const auto free_kb = readNumber("/proc/meminfo", "MemAvailable:");
  return std::min(free_kb ? *free_kb * 1024 : installed, roomInControlGroups());
}

size_t peakMemoryBytes() { return readNumber("/proc/self/status", "VmHWM:").value_or(0) * 1024; }

std::FILE* openFile(const Path& path, const char* mode) { return std::fopen(path.c_str(), mode); }

bool seekFile(std::FILE* file, std::uint64_t offset) {
  return fseeko(file, static_cast<off_t>(offset), SEEK_SET) == 0;
}

bool syncFile(std::FILE* file) { return fsync(fileno(file)) == 0; }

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
  return std::filesystem::absolute(info.dli_fname != nullptr ? info.dli_fname : ".").parent_path();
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

InterruptGuard::InterruptGuard() {
  interrupt_noted = false;
  for (size_t i = 0; i < kInterrupts.size(); ++i) {
    earlier_handlers_[i] = std::signal(kInterrupts[i], noteInterrupt);
    // A shell shields its background jobs this way.
    if (earlier_handlers_[i] == SIG_IGN) std::signal(kInterrupts[i], SIG_IGN);
  }
}

InterruptGuard::~InterruptGuard() {
  for (size_t i = 0; i < kInterrupts.size(); ++i) std::signal(kInterrupts[i], earlier_handlers_[i]);
}

bool InterruptGuard::interrupted() { return interrupt_noted; }

bool errorStreamIsTerminal() { return isatty(STDERR_FILENO) == 1; }

int processId() { return getpid(); }

}  // namespace tsdf::platform
